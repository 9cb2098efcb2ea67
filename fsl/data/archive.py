"""Importing labelled photos into a project's own folder of class folders."""

import shutil
from collections import defaultdict
from pathlib import Path

from fsl.data.labels import Example, check_spelling, folder_name, read_folders, read_labelled
from fsl.data.listing import is_litter, walk
from fsl.files import file_digest, replacing


def import_photos(examples: list[Example], archive: Path) -> tuple[int, int]:
    """Copy in what is new, and refile what has a new label. Returns how many of each.

    The given files are only read. Within the archive a photo may move, but none is deleted.
    """
    archive.mkdir(parents=True, exist_ok=True)
    present = read_labelled(archive) if any(walk(archive)) else []
    check_spelling(example.label for example in [*present, *examples])
    held, wanted = _by_content(present), _by_content(examples)
    homes = {old.label: read_folders(old.path, archive)[1] for old in present}
    copied = moved = 0

    def place(example: Example, part: str, digest: str) -> Path:
        folder = archive.joinpath(part, *homes.get(example.label) or [folder_name(example.label)])
        name = example.path.name
        file = folder / (f"_{name}" if is_litter(name) else name)
        while file.exists():
            file = file.with_stem(f"{file.stem}-{digest[:6]}")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    for digest, copies in wanted.items():
        # One photo under two labels is kept under both, so that the split can report it.
        by_label = {example.label: example for example in copies}
        filed = set()
        for old in held[digest]:
            new = by_label.get(old.label, copies[0])
            if (new.label, new.part or old.part) != (old.label, old.part):
                old.path.rename(place(new, new.part or old.part, digest))
                moved += 1
            filed.add(new.label)
        for label in sorted(by_label.keys() - filed):
            with replacing(place(by_label[label], by_label[label].part, digest)) as draft:
                shutil.copyfile(by_label[label].path, draft)
            copied += 1
    return copied, moved


def _by_content(examples: list[Example]) -> dict[str, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[file_digest(example.path)].append(example)
    return groups
