"""What a model says of one photo."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from fsl.data.listing import shown_path
from fsl.encoding.stream import Picture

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


def columns(classes: list[str], *, timed: bool = False) -> list[str]:
    fixed = ["path", "label", "confidence", "status", "note", "lat", "lon"]
    return [*fixed, *(f"p_{name}" for name in classes), "novelty", *["time"] * timed]
