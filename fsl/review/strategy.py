"""The query strategy: which samples are worth a label."""

import numpy as np

from fsl.core.neighbours import nearest
from fsl.features.graph import LOOK_ALIKE, SurveyGraph

# These were chosen on the survey test's development draws: see docs/results.md.
WIDE, MIDDLE, NARROW = 60, 30, 15  # These are the neighbourhoods of the three kinds of turn.
OPENING_TURNS = 10
EXPLORE_EVERY = 7


class QueryStrategy:
    """Mixes three kinds of turn.

    *Cover* picks the middle of the largest region that no label is near, so classes show up.
    *Explore* does so for small, tight groups, where rare classes are.
    *Refine* picks a close call among other close calls.
    """

    def __init__(self, survey: SurveyGraph) -> None:
        self.points = survey.smoothed
        near, cosines = nearest(self.points, min(WIDE, len(self.points)))
        order = np.argsort(-cosines, axis=1)
        self.near = np.take_along_axis(near, order, axis=1)
        self.cosines = np.take_along_axis(cosines, order, axis=1).clip(0)
        # A run of video frames is as tight as a rare class, but should count as one photo.
        _, closest = nearest(survey.points, min(20, len(self.points)))
        self.weights = 1 / (1 + (closest > LOOK_ALIKE).sum(1))

    def choose(
        self, count: int, answered: np.ndarray, offered: np.ndarray, uncertainty: np.ndarray | None
    ) -> list[int]:
        """Rows of the graph, best first.

        `answered` holds the points of labelled and skipped photos, `offered` marks the rows that
        may be chosen, and `uncertainty` is one less each row's margin, given a model.
        """
        cover = np.zeros(len(self.points), np.float32)
        for chunk in np.array_split(answered, 1 + len(answered) // 512):
            cover = np.maximum(cover, (self.points @ chunk.T).max(1, initial=0))
        offered, chosen = offered.copy(), []
        for turn in range(len(answered), len(answered) + min(count, int(offered.sum()))):
            if turn >= OPENING_TURNS and turn % EXPLORE_EVERY == 0:
                gains = self._uncovered(cover, NARROW) * self.weights
            elif turn < OPENING_TURNS or uncertainty is None:
                gains = self._uncovered(cover, WIDE)
            else:
                nearby = self.cosines[:, :MIDDLE] ** 2 * uncertainty[self.near[:, :MIDDLE]]
                gains = uncertainty * (0.1 + nearby.mean(1)) * np.sqrt((1 - cover).clip(0))
            row = int(np.where(offered, gains, -1).argmax())
            chosen.append(row)
            offered[row] = False
            similarity = (self.points @ self.points[row]).clip(0, 1)
            cover = np.maximum(cover, similarity)
            uncertainty = None if uncertainty is None else uncertainty * (1 - similarity**2)
        return chosen

    def _uncovered(self, cover: np.ndarray, size: int) -> np.ndarray:
        """How much nearer to a label each photo's neighbours would be if it had one."""
        near = self.near[:, :size]
        return ((self.cosines[:, :size] - cover[near]).clip(0) * self.weights[near]).sum(1)
