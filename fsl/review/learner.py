"""Active learning on features, with no thought of files."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fsl.core.vectors import chunks, softmax
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph, big_enough
from fsl.heads import DEFAULT_HEAD
from fsl.heads.choice import head_class
from fsl.heads.kernels import KernelHead
from fsl.model.examples import Examples
from fsl.review.strategy import QueryStrategy
from fsl.review.variance_reduction import most_informative


@dataclass(frozen=True)
class Update:
    """What the labels so far say of N samples. With under two classes, N is 0."""

    suggestions: list[int] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    probabilities: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))  # [N, classes]


class Learner:
    def __init__(self, features: Features, head: str = DEFAULT_HEAD) -> None:
        self.features, self.head = features, head_class(head)
        self.graph = SurveyGraph.of(features)

    @cached_property
    def strategy(self) -> QueryStrategy:
        return QueryStrategy(self.graph)

    def survey(self, classes: int) -> SurveyGraph | None:
        return self.graph if big_enough(len(self.features), classes) else None

    def update(
        self, examples: Examples, labelled: Collection[int], skipped: Collection[int], count: int
    ) -> Update:
        """Refit, and suggest `count` rows that are neither labelled nor skipped."""
        classes, labels = np.unique(examples.labels, return_inverse=True)
        probabilities, uncertainty, head = Update().probabilities, None, None
        if len(classes) > 1:
            head = self.head.fit(examples.features, labels, self.survey(len(classes)))
            batches = (self.features[rows] for rows in chunks(len(self.features), 1024))
            probabilities = softmax(np.vstack([head.logits(batch) for batch in batches]))
            second, first = np.sort(probabilities[self.graph.rows])[:, -2:].T
            uncertainty = 1 - (first - second)
        if not count:
            return Update([], classes.tolist(), probabilities)
        answered = np.vstack([examples.features.vectors, self.features.vectors[list(skipped)]])
        offered = ~np.isin(self.graph.rows, [*labelled, *skipped])
        if isinstance(head, KernelHead):
            nodes = self.graph.features
            chosen = most_informative(head, examples.features, nodes, offered, count)
        else:
            chosen = self.strategy.choose(count, self.graph.place(answered), offered, uncertainty)
        return Update(self.graph.rows[chosen].tolist(), classes.tolist(), probabilities)
