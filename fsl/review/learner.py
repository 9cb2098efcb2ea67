"""Active learning on feature vectors, with no thought of files."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fsl.examples import Examples
from fsl.heads.linear import LinearHead
from fsl.heads.logistic import apply, softmax
from fsl.heads.space import Landscape, big_enough
from fsl.review.choose import Chooser


@dataclass(frozen=True)
class Outlook:
    """What the labels so far say of N photos. With under two classes there are no guesses."""

    suggestions: list[int]
    classes: list[str]
    guesses: np.ndarray  # [N] places in `classes`
    confidence: np.ndarray  # [N]

    @classmethod
    def empty(cls) -> "Outlook":
        return cls([], [], np.empty(0, int), np.empty(0))


class Learner:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self.landscape = Landscape.of(vectors)
        self.chooser = Chooser(self.landscape)
        chunks = np.array_split(vectors, 1 + len(vectors) // 4096)
        self.points = np.vstack([self.landscape.space(chunk) for chunk in chunks])

    def survey(self, classes: int) -> Landscape | None:
        return self.landscape if big_enough(len(self.vectors), classes) else None

    def update(
        self, examples: Examples, labelled: Collection[int], skipped: Collection[int], count: int
    ) -> Outlook:
        """Refit, and suggest `count` rows that are neither labelled nor skipped."""
        classes, labels = np.unique(examples.labels, return_inverse=True)
        chances, doubt = np.empty((0, 1)), None
        if len(classes) > 1:
            head = LinearHead.fit(examples.vectors, labels, self.survey(len(classes)))
            points = self.points if head.space is self.landscape.space else head.space(self.vectors)
            chances = softmax(apply(head.coefficients, points))
            second, first = np.sort(chances[self.landscape.rows])[:, -2:].T
            doubt = 1 - (first - second)
        answered = self.landscape.place(np.vstack([examples.vectors, self.vectors[list(skipped)]]))
        offered = ~np.isin(self.landscape.rows, [*labelled, *skipped])
        rows = self.landscape.rows[self.chooser.choose(count, answered, offered, doubt)]
        return Outlook(rows.tolist(), classes.tolist(), chances.argmax(1), chances.max(1))
