"""Finding photos that show the same ground: by their position, their time, or their keypoints."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import cv2
import numpy as np
from PIL import ExifTags, Image
from scipy.spatial import KDTree

from fsl.core.neighbours import edges, nearest, unordered
from fsl.core.vectors import normalize, on_the_globe
from fsl.encoders.features import position_of
from fsl.features.cache import Record
from fsl.features.job import Job
from fsl.features.stream import CORES
from fsl.sources.photo import Photo

# These two are judgements. From 100 m, a drone's frame spans about 150 m by 100 m, and a mapping
# flight takes one every two to five seconds.
NEAR_METRES, NEAR_SECONDS = 60, 5
MOST_EQUAL = 10  # More photos with one stamp show a clock or a receiver that was stuck.
NEIGHBOURS = 32  # This many nearest link a crowd of photos as well as all its pairs would.

KEYPOINTS, SIDE = 400, 400
RATIO = 0.8  # This is Lowe's test of a match against the second best.
# So few inliers found most of FloodNet's overlaps, and hardly linked two of AIDER's classes.
INLIERS, TOLERANCE_PIXELS = 6, 4
LEAST_SPREAD = 0.05  # Matches within a smaller share of the frame are a logo or a date stamp.
MOST_ZOOM = 2.5
# Each photo is compared with those nearest in colour, as many as make this many pairs in all.
PAIRS, FEWEST_CANDIDATES = 60_000, 10


class Ground(Job):
    """Records hold SIFT `points` and `descriptors`, a colour `histogram`, and the time `taken`."""

    side, batch_size = SIDE, 4

    def cache_key(self) -> tuple[object, ...]:
        return KEYPOINTS, cv2.__version__

    def prepare(self, photo: Photo) -> Record:
        grey = photo.image.convert("L")
        grey.thumbnail((SIDE, SIDE))
        keypoints, descriptors = cv2.SIFT.create(KEYPOINTS).detectAndCompute(np.asarray(grey), None)
        colours = np.asarray(photo.image.resize((64, 64)).convert("HSV")).reshape(-1, 3)
        histogram, _ = np.histogramdd(colours, (12, 4, 4), [(0, 256)] * 3)
        return {
            "points": np.array([point.pt for point in keypoints], np.float32).reshape(-1, 2),
            "descriptors": np.array(descriptors if keypoints else [], np.uint8).reshape(-1, 128),
            "histogram": normalize(np.sqrt(histogram, dtype=np.float32).ravel()),
            "taken": np.array([_seconds(photo.image)]),
        }


def same_ground(records: Sequence[Record]) -> np.ndarray:
    """Pairs of rows, [P, 2]. The records should be in the order of their files' names."""
    places = on_the_globe(np.array(list(map(position_of, records))))
    times = np.array([record["taken"] for record in records])
    near = _within(places, NEAR_METRES)
    # A position says more than a time: two drones may be in the air at once.
    soon = _within(times, NEAR_SECONDS)
    soon = soon[np.isnan(places[soon, 0]).any(1)]
    return np.vstack([near, soon, _matching(records)])


def _seconds(image: Image.Image) -> float:
    with suppress(Exception):  # Pillow raises many kinds of error on damaged tags.
        stamp = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(stamp[:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    return np.nan


def _within(points: np.ndarray, reach: float) -> np.ndarray:
    rows = np.flatnonzero(~np.isnan(points[:, 0]))
    _, kinds, counts = np.unique(points[rows], axis=0, return_inverse=True, return_counts=True)
    rows = rows[counts[kinds.ravel()] <= MOST_EQUAL]
    distances, near = KDTree(points[rows]).query(points[rows], NEIGHBOURS)
    first, rank = np.nonzero(distances <= reach)
    return np.column_stack([rows[first], rows[near[first, rank]]])


def _matching(records: Sequence[Record]) -> np.ndarray:
    count = min(max(PAIRS // len(records), FEWEST_CANDIDATES), len(records))
    near, _ = nearest(np.stack([record["histogram"] for record in records]), count)
    pairs = unordered(np.vstack([edges(near), *pairwise(range(len(records)))]))

    def check(chunk: np.ndarray) -> np.ndarray:
        return chunk[[_overlap(records[one], records[other]) for one, other in chunk]]

    with ThreadPoolExecutor(CORES) as pool:
        return np.vstack(list(pool.map(check, np.array_split(pairs, 1 + len(pairs) // 256))))


def _overlap(one: Record, other: Record) -> bool:
    """Whether enough keypoints match under one shift, turn and zoom."""
    if min(len(one["points"]), len(other["points"])) < INLIERS:
        return False
    cosines = normalize(one["descriptors"]) @ normalize(other["descriptors"]).T
    rows, best = np.arange(len(cosines)), cosines.argmax(1)
    first = cosines[rows, best]
    cosines[rows, best] = 0
    rows = rows[1 - first < RATIO**2 * (1 - cosines.max(1))]
    rows = rows[np.unique(best[rows], return_index=True)[1]]
    if len(rows) < INLIERS:
        return False
    ours, theirs = one["points"][rows], other["points"][best[rows]]
    transform, agree = cv2.estimateAffinePartial2D(
        ours, theirs, ransacReprojThreshold=TOLERANCE_PIXELS, maxIters=300
    )
    if transform is None or not 1 / MOST_ZOOM < np.hypot(*transform[:, 0]) < MOST_ZOOM:
        return False
    inliers = ours[agree[:, 0] > 0]
    return len(inliers) >= INLIERS and inliers.std(0).max() > LEAST_SPREAD * SIDE
