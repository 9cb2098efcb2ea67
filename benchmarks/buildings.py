"""How well a survey of xBD's buildings finds damage, beside a peer that follows Microsoft's HASTE.

The task is any damage against none, scored on the buildings that were not labelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import rasterio
import shapely
import torch
from rasterio.features import rasterize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks import photos
from fsl import Survey
from fsl.core.progress import track
from fsl.encoders import build_backbone
from fsl.encoders.backbone import Backbone
from fsl.encoders.features import Features
from fsl.heads.kinds.gaussian_process import GaussianProcessHead
from fsl.labels.label import LabelledSample
from fsl.model.examples import Examples
from fsl.reports.tables import Row, markdown
from fsl.review.learner import Learner
from fsl.settings import EncoderSettings
from fsl.sources.sample import Sample

LABELS, AT_A_TIME = 100, 5
DRAWS = range(100, 110)  # The defaults were chosen on draws from 0.
PEER_SIDE = 224


@dataclass(frozen=True)
class Buildings:
    samples: list[Sample]
    features: Features

    @classmethod
    def of(cls, data: Path, *, before: bool = True) -> Buildings:
        earlier = data / "before" if before else None
        index = Survey(data / "after", footprints=data / "buildings.geojson", before=earlier).index
        return cls(index.samples, index.features(len(index.samples)))

    def attribute(self, name: str) -> np.ndarray:
        return np.array([dict(sample.attributes)[name] for sample in self.samples])

    @property
    def damaged(self) -> np.ndarray:
        return self.attribute("grade") != "no-damage"

    def subset(self, rows: np.ndarray) -> Buildings:
        return Buildings([self.samples[row] for row in rows], self.features[rows])

    def macro_f1(self, known: np.ndarray, guesses: np.ndarray) -> float:
        rest = np.setdiff1d(np.arange(len(guesses)), known)
        return 100 * f1_score(self.damaged[rest], guesses[rest], average="macro")

    def reviews(self, head: str = "gaussian_process") -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each draw, the rows labelled and the guesses. It starts from one of each class."""
        learner, truth = Learner(self.features, head), self.damaged
        for draw in DRAWS:
            known = photos.few(truth, 1, draw).tolist()
            while True:
                labelled = [LabelledSample(self.samples[row], str(truth[row])) for row in known]
                examples = Examples.of(self.features[known], labelled, np.empty(0))
                update = learner.update(examples, known, [], min(AT_A_TIME, LABELS - len(known)))
                if not update.suggestions:
                    break
                known += update.suggestions
            yield np.array(known), update.probabilities[:, 1] > 0.5

    def at_random(self) -> Iterator[np.ndarray]:
        for draw in DRAWS:
            yield np.random.default_rng(draw).permutation(len(self.samples))[:LABELS]


def suggested(buildings: Buildings, head: str = "gaussian_process") -> list[float]:
    return [buildings.macro_f1(*review) for review in buildings.reviews(head)]


def random_labels(buildings: Buildings) -> Iterator[float]:
    for known in buildings.at_random():
        head = GaussianProcessHead.fit(buildings.features[known], buildings.damaged[known] * 1)
        yield buildings.macro_f1(known, head.logits(buildings.features).argmax(1) == 1)


def peer(buildings: Buildings) -> Iterator[float]:
    """Of twelve settings of its regression, these were the best on the development scenes."""
    vectors = np.stack(
        list(map(_peer_vector, track(buildings.samples, "Peer", len(buildings.samples))))
    )
    for known in buildings.at_random():
        model = LogisticRegression(alpha=100, class_weight="balanced", max_iter=1000)
        model.fit(vectors[known], buildings.damaged[known])
        yield buildings.macro_f1(known, model.predict(vectors))


@cache
def _peer_vector(sample: Sample) -> np.ndarray:
    """DINOv2-S's last layer on a crop of 224 px, averaged under the outline."""
    if (file := photos.WORK / "peer-buildings" / f"{sample.id}.npy").exists():
        return np.load(file)
    outline = shapely.from_wkt(sample.outline)
    with rasterio.open(sample.path) as raster:
        top, left = np.subtract(raster.index(*outline.centroid.coords[0]), PEER_SIDE // 2)
        window = rasterio.windows.Window(left, top, PEER_SIDE, PEER_SIDE)
        pixels = raster.read(window=window, boundless=True).transpose(1, 2, 0)
        place = raster.window_transform(window)
    mask = rasterize([outline], pixels.shape[:2], transform=place, all_touched=True)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        cells = _peer_network().feature_map(torch.tensor(pixels[None])).cells[0].float().numpy()
    weights = mask.reshape(16, 14, 16, 14).sum((1, 3)).ravel()
    file.parent.mkdir(parents=True, exist_ok=True)
    np.save(file, vector := np.average(cells, 0, weights))
    return vector


@cache
def _peer_network() -> Backbone:
    return build_backbone(EncoderSettings(middle_layer=False), pretrained=True).eval()


def comparison(everyone: Buildings, after_only: Buildings) -> Iterator[Row]:
    scenes = everyone.attribute("scene")
    is_held_out = np.isin(scenes, np.unique(scenes)[1::2])
    parts = {"all scenes": np.arange(len(scenes)), "held-out scenes": np.flatnonzero(is_held_out)}
    placeless = replace(everyone, features=replace(everyone.features, positions=None))
    for title, buildings, method in [
        ("`fsl review --footprints --before`", everyone, suggested),
        ("The same without `--before`", after_only, suggested),
        ("The same without positions", placeless, suggested),
        ("The same with labels at random", everyone, random_labels),
        ("Peer", everyone, peer),
    ]:
        row: Row = {f"{LABELS} labels": title}
        for name, rows in parts.items():
            scores = list(method(buildings.subset(rows)))  # type: ignore[operator]
            row[name] = float(np.mean(scores))
            row[f"{name} ci95"] = 2.262 * float(np.std(scores, ddof=1)) / len(scores) ** 0.5
        yield row


def grades(buildings: Buildings) -> Iterator[Row]:
    """The share of each grade's unlabelled buildings that is called damaged."""
    truth, reviews = buildings.attribute("grade"), list(buildings.reviews())
    for grade in np.unique(truth):
        own = np.flatnonzero(truth == grade)
        shares = [guesses[np.setdiff1d(own, known)].mean() for known, guesses in reviews]
        yield {"grade": grade, "buildings": len(own), "called damaged": f"{np.mean(shares):.0%}"}


def main() -> None:
    data = photos.parser(__doc__).parse_args().data / "xbd"
    everyone = Buildings.of(data)
    print(markdown(list(comparison(everyone, Buildings.of(data, before=False)))), end="\n\n")
    print(markdown(list(grades(everyone))))


if __name__ == "__main__":
    main()
