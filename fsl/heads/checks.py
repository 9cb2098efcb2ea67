"""Tests of a whole model or a whole call. None of them changes a photo's result."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fsl.core.vectors import chunks, normalize, sample_rows
from fsl.sources.cut import Cut

FEWEST_PHOTOS = 20  # A handful of photos says nothing of the kind of place that they are from.
HULL_PHOTOS = 1_000  # More of the photos seen would be slower, and change little.
# The residual allowed is a floor, with terms for chance that fall with the photos seen of a class
# and with those in the call. They lie just above every development call from a model's own set.
SHIFT_FLOOR, SHIFT_PER_EXAMPLE, SHIFT_PER_PHOTO = 0.03, 0.9, 1.5
ONE_SCENE = 0.3  # A call with less than this share of the usual variance is like one photo.
MOST_STEPS = 500  # By then the residual is known to within about 0.01.

PERMUTATIONS = 999  # This resolves a p-value of 0.01 to a tenth of itself.
TESTED_LABELS = 200  # The test's cost is quadratic in their number.
RIDGE_PENALTY = 1.0  # The test is valid at any value, so this one is untuned.
# The test's level falls as labels and classes give it power. With five labels for each of two
# classes, the laxest level errs about as often for sound Harvey models as for shuffled ones.
STRICTEST_LEVEL, LAXEST_LEVEL, LEVEL_TIMES_FREEDOM = 0.01, 0.1, 1.5


@dataclass
class Moments:
    """A running summary of the samples in one call."""

    count: int = 0
    total: np.ndarray | float = 0.0
    squares: np.ndarray | float = 0.0
    familiar: int = 0  # A cascade's student answered for so many more, which have no vectors.
    cut: Cut = field(default_factory=Cut)

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        moments = cls()
        for rows in chunks(len(vectors), 4096):
            moments.add(vectors[rows])
        return moments

    def add(self, vectors: np.ndarray) -> None:
        self.count += len(vectors)
        self.total = self.total + vectors.sum(0, dtype=np.float64)
        self.squares = self.squares + np.square(vectors).sum(0, dtype=np.float64)


def is_shifted(call: Moments, seen: np.ndarray, classes: int) -> bool:
    """Whether a call's photos are unlike those that a model was made from, [P, D].

    The test is on the residual of mean matching: the squared distance, in the call's standard
    deviations, from its mean to the nearest weighted mean of the photos seen. Other shares of the
    same scenes leave none, as on a clear flight. Distances of single photos do not tell two
    hurricanes apart, but their common direction does.
    """
    if call.count < max(FEWEST_PHOTOS, call.familiar):
        return False
    mean, some = np.asarray(call.total) / call.count, seen[sample_rows(len(seen), HULL_PHOTOS)]
    variances = (call.squares / call.count - mean**2).clip(1e-12)
    if variances.sum() < ONE_SCENE * some.var(0).sum():
        return False
    offsets = ((some - mean) / np.sqrt(variances * len(mean))).astype(np.float32)
    chance = SHIFT_PER_EXAMPLE * classes / len(seen) + SHIFT_PER_PHOTO / call.count
    return not _hull_is_within(offsets, SHIFT_FLOOR + chance)


def is_no_better_than_guessing(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether labelled points fail a permutation test (Ojala and Garriga 2010).

    The statistic is how well ridge regression on the other points agrees with each label. Unlike
    held-out accuracy, it has power with ten labels, and when they are of the hardest photos.
    """
    rows = sample_rows(len(labels), TESTED_LABELS)
    points, targets = points[rows].astype(np.float64), labels[rows, None] == np.unique(labels[rows])
    if (targets.sum(0) > 2).sum() < 2:  # Too few shuffles would differ for any model to pass.
        return False
    points = normalize(points - points.mean(0))
    kernel = points @ points.T
    hat = np.linalg.solve(kernel + RIDGE_PENALTY * np.eye(len(rows)), kernel)
    np.fill_diagonal(hat, 0)
    targets = (targets - targets.mean(0)) / np.sqrt(targets.sum(0))
    rng = np.random.default_rng(0)
    shuffles = (rng.permutation(targets) for _ in range(PERMUTATIONS))
    own, *shuffled = (np.vdot(one, hat @ one) for one in (targets, *shuffles))
    p_value = (1 + (np.array(shuffled) >= own - 1e-9).sum()) / (1 + PERMUTATIONS)
    level = LEVEL_TIMES_FREEDOM / (len(rows) * (targets.shape[1] - 1))
    return bool(p_value > np.clip(level, STRICTEST_LEVEL, LAXEST_LEVEL))


def _hull_is_within(points: np.ndarray, limit: float) -> bool:
    """Whether some weighted mean of the points has at most this squared length.

    The Frank-Wolfe method mostly settles it in a few steps, where SciPy's `nnls` takes a second.
    """
    nearest = points.mean(0)
    for _ in range(MOST_STEPS):
        direction = points[(points @ nearest).argmin()] - nearest
        gap = -float(nearest @ direction)
        if nearest @ nearest <= limit or nearest @ nearest - 2 * gap > limit:
            break
        nearest = nearest + min(gap / max(float(direction @ direction), 1e-12), 1) * direction
    return bool(nearest @ nearest <= limit)
