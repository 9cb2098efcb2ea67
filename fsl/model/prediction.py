"""What is said of one sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from fsl.core.files import shown_path
from fsl.features.stream import Result
from fsl.model.cover import Cover, Scored
from fsl.sources.sample import Sample

if TYPE_CHECKING:
    import pandas as pd

CLOSE_CALL = 0.3  # Two probabilities this near, such as 0.65 and 0.35, make a row `unsure`.
UNSURE_COVER = (1 + CLOSE_CALL) / 2  # A frame's patches are then close calls, on average.
DECIMALS = 6
COVER, AREA = "cover_", "area_m2_"  # A class's name follows each.
CLASS_COLUMNS = ("p_", COVER, AREA)
FIRST_COLUMNS = ("path", "label", "confidence", "status", "note", "lat", "lon")

Status = Literal["ok", "unsure", "unknown", "unreadable"]
Cell = str | int | float | None


@dataclass(frozen=True)
class Prediction:
    sample: Sample
    status: Status
    label: str | None = None
    confidence: float | None = None
    note: str = ""
    novelty: float | None = None
    source: Literal["model", "person"] = "model"
    probabilities: dict[str, float] = field(default_factory=dict)
    thumbnail: bytes = b""
    before_thumbnail: bytes = b""
    cover: Cover | None = None
    measures: dict[str, float] = field(default_factory=dict)  # Its cover, as cells.

    @classmethod
    def unscored(cls, result: Result) -> Self:
        """The row of a sample that cannot be read, or for which there is no model yet."""
        if result.error:
            return cls(result.sample, "unreadable", note=result.error)
        note = "two classes need labels first"
        return cls(result.sample, "unsure", note=note, **_thumbnails(result))

    @classmethod
    def of(cls, result: Result, classes: list[str], scores: np.ndarray, novelty: float) -> Self:
        second, first = np.argsort(scores, kind="stable")[-2:]
        status: Status = "ok"
        note = ""
        if novelty > 1:
            status, note = "unknown", "unlike every class"
        elif scores[first] - scores[second] < CLOSE_CALL:
            status, note = "unsure", f"could be {classes[second]}"
        probabilities = dict(zip(classes, scores.round(DECIMALS).tolist(), strict=True))
        return cls(
            sample=result.sample,
            status=status,
            label=classes[first],
            confidence=probabilities[classes[first]],
            note=note,
            novelty=round(float(novelty), 4),
            probabilities=probabilities,
            **_thumbnails(result),
        )

    @classmethod
    def of_cover(cls, scored: Scored, classes: list[str], cover: Cover | None) -> Self:
        """Its label is the class that covers most, and its confidence the mean of its patches'."""
        if not cover:
            return cls.unscored(scored.result)
        status: Status = "ok"
        note = ""
        if scored.novelty > 1:
            status, note = "unknown", "mostly unlike every class"
        elif scored.confidence < UNSURE_COVER:
            status, note = "unsure", "much of it is a close call"
        shares = dict(zip(classes, cover.shares, strict=True))
        measures = {COVER + name: round(share, DECIMALS) for name, share in shares.items()}
        if cover.area is not None:
            measures |= {AREA + name: round(cover.area * part, 2) for name, part in shares.items()}
        return cls(
            sample=scored.result.sample,
            status=status,
            label=max(shares, key=shares.__getitem__),
            confidence=round(scored.confidence, DECIMALS),
            note=note,
            novelty=round(scored.novelty, 4),
            cover=cover,
            measures=measures,
            **_thumbnails(scored.result),
        )

    def overruled(self, label: str | None) -> Self:
        """With a person's label, if there is one. The probabilities stay the model's own."""
        if label is None or self.status == "unreadable":
            return self
        note = persons_note(label)
        return replace(self, label=label, confidence=1.0, status="ok", note=note, source="person")

    def cells(self, names: Sequence[str]) -> dict[str, Cell]:
        return dict(zip(names, map(self._cells.get, names), strict=True))

    @cached_property
    def _cells(self) -> dict[str, Cell]:
        lat, lon = self.sample.position or (None, None)
        return {
            "path": shown_path(self.sample.path),
            "label": self.label,
            "confidence": self.confidence,
            "status": self.status,
            "note": self.note,
            "lat": lat,
            "lon": lon,
            "novelty": self.novelty,
            "source": self.source,
            "id": self.sample.id or None,
            **self.sample.part_cells(),
            **dict(self.sample.attributes),
            **{f"p_{name}": share for name, share in self.probabilities.items()},
            **self.measures,
        }


def persons_note(label: str) -> str:
    """It repeats the label, so that a correction typed into a table can be noticed."""
    return f"labelled {label} by a person"


def _thumbnails(result: Result) -> dict[str, Any]:
    names = {"thumbnail", "before_thumbnail"} & result.record.keys()
    return {name: result.record[name].tobytes() for name in names}


def columns(classes: list[str], parts: Sequence[str] = (), *, cover: bool = False) -> list[str]:
    """`parts` are the columns that only some samples have, such as `time`."""
    prefixes = [COVER, *[AREA] * ("window" in parts)] if cover else ["p_"]
    by_class = (prefix + name for prefix in prefixes for name in classes)
    return [*FIRST_COLUMNS, *by_class, "novelty", *parts, "source", "id"]


def as_table(rows: Iterable[Prediction], names: list[str]) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame([row.cells(names) for row in rows], columns=names)
    return table.astype({"lat": float, "lon": float})
