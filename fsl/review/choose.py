"""Which photos are worth a label."""

import numpy as np

from fsl.heads.space import Landscape
from fsl.neighbours import nearest

WIDE, MIDDLE, NARROW = 60, 30, 15  # Sizes of neighbourhoods.
OPENING_TURNS = 10
EXPLORE_EVERY = 7
LOOK_ALIKE = 0.7


class Chooser:
    """Mixes three kinds of turn.

    *Cover* picks the middle of the largest region that no label is near, so classes show up.
    *Explore* does so for small, tight groups, where rare classes are.
    *Refine* picks a close call among other close calls.
    """

    def __init__(self, survey: Landscape) -> None:
        self.points = survey.smoothed
        near, cosines = nearest(self.points, min(WIDE, len(self.points)))
        order = np.argsort(-cosines, axis=1)
        self.near = np.take_along_axis(near, order, axis=1)
        self.cosines = np.take_along_axis(cosines, order, axis=1).clip(0)
        # A run of video frames is as tight as a rare class, but should count as one photo.
        _, closest = nearest(survey.points, min(20, len(self.points)))
        self.worth = 1 / (1 + (closest > LOOK_ALIKE).sum(1))

    def choose(
        self, count: int, answered: np.ndarray, offered: np.ndarray, doubt: np.ndarray | None
    ) -> list[int]:
        """Rows of the landscape, best first.

        `answered` holds the points of labelled and skipped photos, `offered` marks the rows that
        may be chosen, and `doubt` is one less each row's margin, once there is a model.
        """
        cover = np.zeros(len(self.points), np.float32)
        for chunk in np.array_split(answered, 1 + len(answered) // 512):
            cover = np.maximum(cover, (self.points @ chunk.T).max(1, initial=0))
        offered, chosen = offered.copy(), []
        for turn in range(len(answered), len(answered) + min(count, int(offered.sum()))):
            if turn >= OPENING_TURNS and turn % EXPLORE_EVERY == 0:
                gains = self._uncovered(cover, NARROW) * self.worth
            elif turn < OPENING_TURNS or doubt is None:
                gains = self._uncovered(cover, WIDE)
            else:
                around = (self.cosines[:, :MIDDLE] ** 2 * doubt[self.near[:, :MIDDLE]]).mean(1)
                gains = doubt * (0.1 + around) * np.sqrt((1 - cover).clip(0))
            row = int(np.where(offered, gains, -1).argmax())
            chosen.append(row)
            offered[row] = False
            likeness = (self.points @ self.points[row]).clip(0, 1)
            cover = np.maximum(cover, likeness)
            doubt = None if doubt is None else doubt * (1 - likeness**2)
        return chosen

    def _uncovered(self, cover: np.ndarray, size: int) -> np.ndarray:
        """How much nearer to a label each photo's neighbours would be if it had one."""
        near = self.near[:, :size]
        return ((self.cosines[:, :size] - cover[near]).clip(0) * self.worth[near]).sum(1)
