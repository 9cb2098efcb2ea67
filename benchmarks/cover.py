"""How well a few clicks map FloodNet's cover, beside a random forest such as ilastik uses.

A draw starts from five random pixels of each class, and then answers suggested points. A point on
FloodNet's background is skipped, and counts as a click. Background pixels are not scored.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from benchmarks import photos
from fsl import CoverSurvey
from fsl.evaluation.cover import confusion, summarise
from fsl.model.cover import NO_DATA, resized
from fsl.reports.tables import Row, markdown

NAMES = ["flooded building", "building", "flooded road", "road", "water"]
NAMES += ["tree", "vehicle", "pool", "grass"]  # They are in the order of the masks' values, from 1.
CLASSES, WATER = sorted(NAMES), ("flooded road", "water")
PER_CLASS, AT_A_TIME = 5, 5
DRAWS = range(100, 105)  # The defaults were chosen on draws from 0, and on every other frame.
PEER_SIZE, PEER_SCALES = (250, 188), (0.7, 1.6, 3.5, 10)  # The scales are among ilastik's.
PEER_STEP = 2  # The forest judges every other pixel, each way.
FLIPS = ((), (0,), (1,), (0, 1))

Clicks = dict[tuple[Path, int, int], str]


@cache
def truth(photo: Path) -> np.ndarray:
    """Places in `CLASSES`."""
    places = np.array([NO_DATA, *map(CLASSES.index, NAMES)], np.uint8)
    return places[np.asarray(Image.open(photo.parents[1] / "masks" / f"{photo.stem}.png"))]


def clicked(paths: list[Path], clicks: int, seed: int) -> CoverSurvey:
    survey, rng = CoverSurvey(paths), np.random.default_rng(seed)
    counts = np.array([Image.fromarray(truth(path)).histogram() for path in paths])
    for place, name in enumerate(CLASSES):
        for frame in rng.choice(len(paths), PER_CLASS, p=counts[:, place] / counts[:, place].sum()):
            y, x = rng.choice(np.argwhere(truth(paths[frame]) == place))
            survey.label((paths[frame], x, y), name)
    for _ in range((clicks - PER_CLASS * len(CLASSES)) // AT_A_TIME):
        for path, x, y in survey.suggest(AT_A_TIME):
            if (place := truth(Path(str(path)))[y, x]) == NO_DATA:
                survey.skip((path, x, y))
            else:
                survey.label((path, x, y), CLASSES[place])
    return survey


def write_flight(data: Path, folder: Path, frames: int) -> Path:
    """FloodNet's frames and their mirror images. Returns a label file of 200 points in them."""
    paths, rng = sorted((data / "floodnet" / "images").glob("*.jpg")), np.random.default_rng(0)
    folder.mkdir(parents=True)
    rows = ["path,label,point"]
    for number, (flips, path) in zip(range(frames), product(FLIPS, paths), strict=False):
        Image.fromarray(np.flip(np.asarray(Image.open(path)), flips)).save(
            folder / f"{number}.jpg", quality=90
        )
        if len(rows) <= 200 and (present := np.setdiff1d(truth(path), NO_DATA)).size:
            y, x = rng.choice(
                np.argwhere(np.flip(truth(path), flips) == (one := rng.choice(present)))
            )
            rows.append(f"{folder.name}/{number}.jpg,{CLASSES[one]},{x} {y}")
    (file := folder.with_suffix(".csv")).write_text("\n".join(rows))
    return file


@cache
def filters(photo: Path) -> np.ndarray:
    """Smoothed colours, and the edges and texture of the brightness, at each scale."""
    pixels = np.asarray(Image.open(photo).convert("RGB").resize(PEER_SIZE), np.float32)
    grey, planes = pixels.mean(2), []
    for scale in PEER_SCALES:
        dy, dx = (ndimage.gaussian_filter(grey, scale, order) for order in ((1, 0), (0, 1)))
        hessian = [ndimage.gaussian_filter(grey, scale, k) for k in ((2, 0), (1, 1), (0, 2))]
        tensor = [ndimage.gaussian_filter(one, scale) for one in (dy * dy, dy * dx, dx * dx)]
        planes += [ndimage.gaussian_filter(pixels, (scale, scale, 0)), np.hypot(dy, dx)]
        for a, b, c in (hessian, tensor):  # These are the eigenvalues of each.
            planes += [(a + c) / 2 + sign * np.hypot((a - c) / 2, b) for sign in (1, -1)]
    return np.dstack(planes)[::PEER_STEP, ::PEER_STEP].copy()


def forest(clicks: Clicks) -> Callable[[Path], np.ndarray]:
    def at(photo: Path, x: int, y: int) -> np.ndarray:
        row, column = np.multiply((y, x), filters(photo).shape[:2]) // truth(photo).shape
        return filters(photo)[row, column]

    model = RandomForestClassifier(100, random_state=0)
    model.fit([at(*point) for point in clicks], list(map(CLASSES.index, clicks.values())))

    def mask(photo: Path) -> np.ndarray:
        *shape, depth = filters(photo).shape
        places = model.predict(filters(photo).reshape(-1, depth)).reshape(shape)
        return resized(places.astype(np.uint8), truth(photo).shape[::-1])

    return mask


def figures(matrices: np.ndarray) -> tuple[float, float]:
    """The mIoU, and the mean error in a frame's share of water."""
    wet, frames = np.isin(CLASSES, WATER), matrices[matrices.any((1, 2))]
    errors = np.abs((frames.sum(1) - frames.sum(2)) @ wet) / frames.sum((1, 2))
    return summarise(matrices, CLASSES)["miou"], 100 * errors.mean()


def draw(paths: list[Path], clicks: int, seed: int, peer: bool) -> Iterator[tuple[str, tuple]]:
    survey = clicked(paths, clicks, seed)
    labels: Clicks = survey.labels  # type: ignore[assignment]
    unclicked = ~np.isin(paths, [path for path, *_ in labels])  # type: ignore[arg-type]
    methods = {"Ours": survey.mask} | ({"Peer": forest(labels)} if peer else {})
    for name, mask in methods.items():
        matrices = np.array([confusion(truth(path), mask(path), len(CLASSES)) for path in paths])
        yield f"{name}, on all frames", figures(matrices)
        yield f"{name}, on frames with no click", figures(matrices[unclicked])


def main() -> None:
    parser = photos.parser(__doc__)
    parser.add_argument("--clicks", type=int, default=200)
    parser.add_argument("--frames", choices=["all", "development", "held-out"], default="all")
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    paths = sorted((given.data / "floodnet" / "images").resolve().glob("*.jpg"))
    paths = {"all": paths, "development": paths[::2], "held-out": paths[1::2]}[given.frames]
    seeds = range(len(DRAWS)) if given.frames == "development" else DRAWS
    draws = [dict(draw(paths, given.clicks, seed, not given.no_peer)) for seed in seeds]
    rows: list[Row] = []
    for name in draws[0]:
        scores, row = np.array([one[name] for one in draws]), {f"{given.clicks} clicks": name}
        for column, values in zip(("mIoU", "Error in water"), scores.T, strict=True):
            row |= {column: values.mean(), f"{column} ci95": 2.776 * values.std(ddof=1) / 5**0.5}
        rows.append(row)  # type: ignore[arg-type]
    print(markdown(rows))


if __name__ == "__main__":
    main()
