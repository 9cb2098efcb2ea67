"""What class folders cannot say of a photo: how it was chosen, and what it was cut from."""

import json
from collections.abc import Iterable
from functools import reduce
from operator import or_
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import read_json, write_json
from fsl.labels.label import LabelledSample
from fsl.sources.cut import Cut
from fsl.sources.sample import Sample

FILE = ".origins.json"
GROUP = "group"  # Samples of one group overlap, so they stay on one side of a split.
ORIGIN = "origin"
CUT, FORMER_ID = "cut", "former id"  # A frame, tile or building has these once it is a file.
NOTES = (GROUP, ORIGIN, CUT, FORMER_ID)
SUGGESTED, CHECKED = "suggested", "random check"  # A label from elsewhere has no origin.

Origins = dict[str, dict[str, str]]  # These are notes, by the id of a file in the archive.


def as_file(part: LabelledSample, sample: Sample, file: Path) -> LabelledSample:
    """A part of a file that has been saved alone. `sample` is that part as it was read."""
    cut = json.dumps(Cut.of([sample]).pack())
    noted = part.noted(GROUP, sample.group).noted(CUT, cut).noted(FORMER_ID, sample.id)
    return noted._replace(sample=Sample(file))


def cut_of(photos: Iterable[LabelledSample]) -> Cut:
    """How they were cut, before they came into the archive or since."""
    photos = list(photos)
    earlier = (Cut.unpack(json.loads(text)) for text in {one.note(CUT) for one in photos} - {""})
    return reduce(or_, earlier, Cut.of(one.sample for one in photos if not one.note(CUT)))


def read_origins(archive: Path) -> Origins:
    try:
        return read_json(file) if (file := archive / FILE).exists() else {}
    except ValueError as error:
        raise InputError(f"{file} is damaged. Restore it with DVC, or remove it.") from error


def add_origins(archive: Path, origins: Origins) -> None:
    if (merged := (known := read_origins(archive)) | origins) != known:
        write_json(archive / FILE, dict(sorted(merged.items())))
