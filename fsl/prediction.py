"""What a model says of one photo."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from fsl.data.listing import is_video, shown_path
from fsl.encoding.stream import Picture

if TYPE_CHECKING:
    import pandas as pd

CLOSE_CALL = 0.3  # The gap between the two highest probabilities.
DECIMALS = 6

Status = Literal["ok", "unsure", "unknown", "unreadable"]
Cell = str | float | None


@dataclass(frozen=True)
class Prediction:
    path: str
    status: Status
    label: str | None = None
    confidence: float | None = None
    note: str = ""
    lat: float | None = None
    lon: float | None = None
    novelty: float | None = None
    time: float | None = None
    source: Literal["model", "person"] = "model"
    probabilities: dict[str, float] = field(default_factory=dict)
    thumbnail: bytes = b""

    @classmethod
    def unreadable(cls, picture: Picture) -> Self:
        return cls(shown_path(picture.path), "unreadable", note=picture.error, time=picture.time)

    @classmethod
    def of(cls, picture: Picture, classes: list[str], chances: np.ndarray, novelty: float) -> Self:
        second, first = np.argsort(chances, kind="stable")[-2:]
        status: Status = "ok"
        note = ""
        if novelty > 1:
            status, note = "unknown", "unlike every class"
        elif chances[first] - chances[second] < CLOSE_CALL:
            status, note = "unsure", f"could be {classes[second]}"
        lat, lon = picture.record["position"].tolist() or (None, None)
        probabilities = dict(zip(classes, chances.round(DECIMALS).tolist(), strict=True))
        return cls(
            path=shown_path(picture.path),
            status=status,
            label=classes[first],
            confidence=probabilities[classes[first]],
            note=note,
            lat=lat,
            lon=lon,
            novelty=round(float(novelty), 4),
            time=picture.time,
            probabilities=probabilities,
            thumbnail=picture.record["thumbnail"].tobytes(),
        )

    def cells(self, names: list[str]) -> dict[str, Cell]:
        return {
            name: self.probabilities.get(name[2:]) if name.startswith("p_") else getattr(self, name)
            for name in names
        }


def columns(classes: list[str], extra: Sequence[str] = ()) -> list[str]:
    fixed = ["path", "label", "confidence", "status", "note", "lat", "lon"]
    return [*fixed, *(f"p_{name}" for name in classes), "novelty", *extra]


def time_column(paths: Iterable[Path]) -> list[str]:
    return ["time"] if any(map(is_video, paths)) else []


def as_table(
    rows: Iterable[Prediction], classes: list[str], extra: Sequence[str]
) -> "pd.DataFrame":
    import pandas as pd

    names = columns(classes, extra)
    table = pd.DataFrame([row.cells(names) for row in rows], columns=names)
    return table.astype({"lat": float, "lon": float})
