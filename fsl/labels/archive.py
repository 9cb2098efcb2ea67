"""Importing labelled photos into a project's own folder of class folders."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fsl.core.files import file_digest, replacing
from fsl.core.progress import say
from fsl.labels.folder_names import folder_name
from fsl.labels.folders import read_folders
from fsl.labels.label import LabelledSample
from fsl.labels.labelled import read_labelled
from fsl.labels.origins import ORIGIN, add_origins, as_file
from fsl.labels.spelling import respelled
from fsl.sources.listing import walk
from fsl.sources.litter import is_litter
from fsl.sources.reading import identify, read_sample
from fsl.sources.source import PART_SIDE


def import_photos(
    labelled: list[LabelledSample], archive: Path, origins: Mapping[str, str] | None = None
) -> tuple[int, int]:
    """Copy in what is new, and refile what has a new label. Returns how many of each.

    The given files are only read. Within the archive a photo may move, but none is deleted.
    `origins` says, by id, how the photos of a review came to be labelled.
    """
    archive.mkdir(parents=True, exist_ok=True)
    labelled = [
        one._replace(notes=()).noted(ORIGIN, (origins or {}).get(one.sample.id, ""))
        for one in labelled
    ]
    with TemporaryDirectory() as scratch:
        return _import_files(list(_as_files(labelled, Path(scratch))), archive)


def _as_files(labelled: list[LabelledSample], scratch: Path) -> Iterator[LabelledSample]:
    """A part of a file becomes a PNG file, and a label whose photo is out of reach is reported."""
    named = [one.sample for one in labelled if one.sample.id or not one.sample.is_whole_file]
    lost = {sample for sample, found in zip(named, identify(named), strict=True) if not found}
    for one in labelled:
        if one.sample in lost:
            say(f"Left out {one.sample.describe()}: the labelled photo is no longer there.")
        elif one.sample.is_whole_file:
            yield one
        else:
            sample, photo = read_sample(one.sample, PART_SIDE)
            part = f" at {sample.time:g} s" if sample.kind == "frame" else f" {sample.id}"
            file = scratch / sample.id / f"{sample.path.name}{part}.png"
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(replace(photo, position=sample.position).png(compress=True))
            yield as_file(one, sample, file)


def _import_files(labelled: list[LabelledSample], archive: Path) -> tuple[int, int]:
    present = read_labelled(archive) if any(walk(archive)) else []
    labelled = respelled(labelled, [one.label for one in present])
    held, wanted = _by_content(present), _by_content(labelled)
    folders = read_folders([old.path for old in present], archive)
    homes = {old.label: folders[old.path].names for old in present}
    copied = moved = 0

    def place(one: LabelledSample, part: str, key: str) -> Path:
        folder = archive.joinpath(part, *homes.get(one.label) or [folder_name(one.label)])
        name = one.path.name
        name = f"_{name}" if is_litter(name) else name  # It must not be passed over later.
        file = folder / (f"{name}_" if is_litter(name) else name)
        while file.exists():
            file = file.with_stem(f"{file.stem}-{key[-6:]}")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    notes = {key: {k: v for k, v in copies[0].notes if v} for key, copies in wanted.items()}
    add_origins(archive, {key: note for key, note in notes.items() if note})
    for key, copies in wanted.items():
        # One photo under two labels is kept under both, so that the split can report it.
        by_label = {one.label: one for one in copies}
        filed = set()
        for old in held[key]:
            new = by_label.get(old.label, copies[0])
            if (new.label, new.part or old.part) != (old.label, old.part):
                old.path.rename(place(new, new.part or old.part, key))
                moved += 1
            filed.add(new.label)
        for label in sorted(by_label.keys() - filed):
            with replacing(place(by_label[label], by_label[label].part, key)) as draft:
                shutil.copyfile(by_label[label].path, draft)
            copied += 1
    return copied, moved


def _by_content(labelled: list[LabelledSample]) -> dict[str, list[LabelledSample]]:
    """A whole clip or a damaged file has no id, and goes by its bytes."""
    groups = defaultdict(list)
    for one, found in zip(labelled, identify(one.sample for one in labelled), strict=True):
        groups[found.id if found else file_digest(one.path)].append(one)
    return groups
