"""A review's record on disk: labels in a CSV, and the rest in `review.json`.

`docs/formats.md` describes both. Format 1 knew photos by path alone, so its photos get their ids
when it is first read.
"""

import os
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from fsl.core.errors import InputError
from fsl.core.files import read_json, relative_path, write_json
from fsl.labels.label import LabelledSample
from fsl.labels.label_file import WRITTEN_COLUMNS, read_label_file, write_label_file
from fsl.labels.record import Imported, Landmark, Record, key_of
from fsl.labels.spelling import respelled
from fsl.sources.reading import identify
from fsl.sources.sample import Sample

FORMAT = 2
STATE, LABELS, LABELS_BESIDE_THE_USERS = "review.json", "labels.csv", "review-labels.csv"
AUDIT = "review-checks.json"  # It can be large and seldom changes, so it is a file of its own.


class _Sample(BaseModel):
    path: str
    id: str = ""
    time: float | None = None
    window: tuple[int, int, int, int] | None = None
    point: tuple[int, int] | None = None
    tile: str | None = None
    outline: str | None = None
    before: list[str] | None = None

    @classmethod
    def of(cls, sample: Sample, folder: Path, **others: object) -> Self:
        return cls(
            path=relative_path(sample.path, folder),
            id=sample.id,
            time=sample.time,
            window=sample.window,
            point=sample.point,
            tile=sample.tile or None,
            outline=sample.outline or None,
            before=[relative_path(path, folder) for path in sample.before] or None,
            **others,
        )

    def sample(self, folder: Path) -> Sample:
        return Sample(
            _absolute(self.path, folder),
            self.time,
            self.window,
            self.id,
            outline=self.outline or "",
            tile=self.tile or "",
            before=tuple(_absolute(path, folder) for path in self.before or ()),
            point=self.point,
        )


class _Imported(_Sample):
    label: str
    source: str
    answered: bool


class _Landmark(_Sample):
    file_size: int


class _State(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = 1
    label_file: Literal["labels.csv", "review-labels.csv"] = "labels.csv"
    classes: list[str]
    skipped: list[_Sample | str]
    renamed: dict[str, str] = {}
    imported: list[_Imported] = []
    disputed: dict[str, str] = {}
    landmarks: list[_Landmark] = []


class ReviewFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.label_file = path / self._state().label_file

    def read(self) -> Record:
        """A label whose photo is out of reach, as on a card that is not plugged in, is kept."""
        state, folder = self._state(), self.path
        rows = respelled(self._rows(), state.classes)
        skips = [_Sample(path=one) if isinstance(one, str) else one for one in state.skipped]
        labels: dict[str, LabelledSample] = {}
        disputed = {}
        for row, sample in zip(rows, _with_ids([row.sample for row in rows]), strict=True):
            if (key := key_of(sample)) in labels and labels[key].label != row.label:
                disputed[key] = labels[key].label  # Two copies of one photo have two labels.
            labels[key] = row._replace(sample=sample)
        disputed |= {key: label for key, label in state.disputed.items() if key in labels}
        record = Record(
            labels=labels,
            skipped={key_of(one): one for one in _with_ids([s.sample(folder) for s in skips])},
            renamed=state.renamed,
            audit=self._audit(),
            imported={
                one.id: Imported(
                    one.sample(folder),
                    one.label,
                    one.source and str(_absolute(one.source, folder)),
                    one.answered,
                )
                for one in state.imported
            },
            disputed={key: label for key, label in disputed.items() if label != labels[key].label},
            landmarks=tuple(Landmark(one.sample(folder), one.file_size) for one in state.landmarks),
        )
        return record.with_classes([*state.classes, *sorted({row.label for row in rows})])

    def write(self, record: Record, before: Record | None = None) -> None:
        if not before or record.labels != before.labels:
            write_label_file(self.label_file, record.labels.values())
        folder = self.path
        if record.audit and (not before or record.audit != before.audit):
            write_json(folder / AUDIT, record.audit)
        state = _State(
            format=FORMAT,
            label_file=self.label_file.name,  # type: ignore[arg-type]
            classes=list(record.classes),
            skipped=[_Sample.of(sample, folder) for sample in record.skipped.values()],
            renamed=dict(record.renamed),
            imported=[
                _Imported.of(
                    sample,
                    folder,
                    label=label,
                    source=source and relative_path(Path(source), folder),
                    answered=answered,
                )
                for sample, label, source, answered in record.imported.values()
            ],
            disputed=dict(record.disputed),
            landmarks=[_Landmark.of(one, folder, file_size=size) for one, size in record.landmarks],
        )
        write_json(folder / STATE, state.model_dump(exclude_none=True))

    def landmarks(self) -> list[Landmark]:
        """Format 1 had none, so its answers stand in, by path."""
        state = self._state()
        if state.format > 1:
            return [Landmark(one.sample(self.path), one.file_size) for one in state.landmarks]
        skipped = [_Sample(path=str(path)).sample(self.path) for path in state.skipped]
        return [Landmark(one, 0) for one in [*skipped, *(row.sample for row in self._rows())]]

    def version(self) -> list[tuple[int, ...]]:
        """It changes whenever either file does."""
        files = [file.stat() for file in (self.label_file, self.path / STATE) if file.exists()]
        return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in files]

    def _rows(self) -> list[LabelledSample]:
        if not self.label_file.exists():
            return []
        return read_label_file(self.label_file, may_be_missing=lambda _: True, verbatim=True)

    def _audit(self) -> dict | None:
        try:
            return read_json(file) if (file := self.path / AUDIT).exists() else None
        except ValueError as error:
            raise InputError(
                f"{file} is damaged. Move it away; the labels stay, but the checks start again."
            ) from error

    def _state(self) -> _State:
        if not (file := self.path / STATE).exists():
            name = LABELS if _is_free(self.path / LABELS) else LABELS_BESIDE_THE_USERS
            return _State.model_validate({"label_file": name, "classes": [], "skipped": []})
        try:
            content = read_json(file)
            newer = isinstance(content, dict) and content.get("format", 1) > FORMAT
            state = None if newer else _State.model_validate(content)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{file} is damaged, or is not a review's. Move it away; the labels stay."
            ) from error
        if not state:
            raise InputError(f"{file} was written by a later release. Upgrade disaster-fsl.")
        return state


def classes_beside(label_file: Path) -> list[str]:
    """If this is a review's own label file, that review's classes in the order of their keys."""
    with suppress(InputError, OSError):
        if (label_file.parent / STATE).is_file():
            review = ReviewFolder(label_file.parent)
            return review._state().classes if review.label_file == label_file else []
    return []


def _is_free(file: Path) -> bool:
    """Whether a review may write here: there is no such file, or a review wrote it."""
    if not file.exists():
        return True
    if not file.read_bytes().removeprefix(BOM_UTF8).startswith(",".join(WRITTEN_COLUMNS).encode()):
        return False
    rows = read_label_file(file, may_be_missing=lambda _: True, verbatim=True)
    return any(row.sample.id for row in rows)


def _with_ids(samples: list[Sample]) -> list[Sample]:
    """Rows from format 1, or typed by hand, take the id of the photo that is at their path."""
    found = iter(identify(sample for sample in samples if not sample.id))
    return [sample if sample.id else next(found) or sample for sample in samples]


def _absolute(path: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder.resolve() / path))
