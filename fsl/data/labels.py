"""Labelled photos from class folders, a CSV file or a mapping."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fsl.data.label_file import read_label_file
from fsl.data.listing import is_litter, list_photos
from fsl.errors import InputError
from fsl.files import StrPath
from fsl.progress import say

PARTS = ("train", "val", "test")
PART_FOLDERS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
PART_FOLDERS |= {part: part for part in PARTS}
CAMERA_FOLDER = re.compile(r"DCIM|\d{3}(MEDIA|GOPRO|CANON|NIKON|APPLE|MSDCF|_FUJI|_PANA|ANDRO)")

Labelled = StrPath | Mapping[str, str] | Mapping[Path, str]


class Example(NamedTuple):
    path: Path
    label: str
    part: str = ""  # Set where the photo lies in a train, val or test folder.


def read_labelled(source: Labelled) -> list[Example]:
    if isinstance(source, Mapping):
        examples = [Example(Path(path), clean_label(label)) for path, label in source.items()]
        if missing := [example.path for example in examples if not example.path.is_file()]:
            raise InputError(f"{missing[0]}: no such photo. Check the path.")
    elif Path(source).is_dir():
        examples = _from_folders(Path(source))
    elif Path(source).exists():
        rows = read_label_file(Path(source))
        examples = [Example(path, clean_label(label)) for path, label in rows.items()]
    else:
        raise InputError(f"{source}: no such file or folder. Give class folders or a label CSV.")
    if not examples:
        name = os.fspath(source) if not isinstance(source, Mapping) else "The mapping"
        raise InputError(f"{name} labels no photos. Use a folder for each class, or a label CSV.")
    check_spelling(example.label for example in examples)
    return examples


def clean_label(label: object) -> str:
    text = re.sub("[\0\u200b\ufeff]", "", str(label))  # Padding that exports and pasting leave.
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if any(unicodedata.category(character) in {"Cc", "Cs"} for character in name):
        raise InputError(f"The label {name!r} holds a character that is not text. Retype it.")
    if not name or label is None or label != label:  # An empty cell in pandas is NaN.
        raise InputError("A label is empty. Give every class a name.")
    return name


def check_spelling(labels: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"The labels {other!r} and {label!r} differ only in case. "
                "Spell them alike if they are one class, or rename one."
            )


def folder_name(label: str) -> str:
    """A folder name that is safe on any system and reads back as `label`."""
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|]|%(?=[0-9A-Fa-f]{2})|\.$', _escape, label)
    if is_litter(name) or name.lower() in PART_FOLDERS or CAMERA_FOLDER.fullmatch(name):
        name = re.sub("^.", _escape, name)
    return name


def read_folders(photo: Path, root: Path) -> tuple[str, list[str]]:
    """The part that a photo's folders name, if any, and those of them that can name a class."""
    names = [
        name for name in photo.parts[len(root.parts) : -1] if not CAMERA_FOLDER.fullmatch(name)
    ]
    for place, name in enumerate(names):
        if part := PART_FOLDERS.get(name.lower()):
            return part, names[:place] + names[place + 1 :]
    return "", names


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())


def _from_folders(root: Path) -> list[Example]:
    """A photo's class is the innermost folder around it that can name one."""
    examples, loose = [], []
    homes: dict[str, tuple[str, ...]] = {}
    places = {path: read_folders(path, root) for path in list_photos(root)}
    # Alone among plain class folders, as in CIFAR-100, `train` holds pictures of trains.
    trains = {(part, bool(names)) for part, names in places.values()} == {
        ("", True),
        ("train", False),
    }
    for path, (part, names) in places.items():
        if trains and part:
            part, names = "", [path.parts[len(root.parts)]]
        home = tuple(clean_label(unquote(name)) for name in names)
        if not home:
            loose.append(path)
            continue
        if (other := homes.setdefault(home[-1], home)) != home:
            raise _ambiguous(root, other, home)
        examples.append(Example(path, home[-1], part))
    classes = set(homes.values())
    for home in homes.values():
        for depth in range(1, len(home)):
            if home[:depth] in classes:
                raise _ambiguous(root, home[:depth], home)
    if loose and examples:
        say(f"Left out {len(loose)} photo(s) that lie in no class folder, such as {loose[0]}.")
    return examples


def _ambiguous(root: Path, first: tuple[str, ...], second: tuple[str, ...]) -> InputError:
    return InputError(
        f"{root}: both {'/'.join(first)} and {'/'.join(second)} hold photos, so it is unclear "
        "which folders name the classes. Put each class's photos directly in one folder, "
        "or list them in a CSV with the columns path and label."
    )
