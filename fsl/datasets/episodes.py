"""Few-shot episodes, as row numbers into a set of labelled photos."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Episodes:
    """E episodes whose classes are numbered from 0 to `ways` - 1."""

    ways: int
    support: np.ndarray  # [E, S] rows
    support_labels: np.ndarray  # [S]
    query: np.ndarray  # [E, Q] rows
    query_labels: np.ndarray  # [Q]

    def classes(self, labels: np.ndarray) -> np.ndarray:
        """[E, ways]: what each episode's classes are called, from the photos' labels."""
        return labels[self.support[:, np.unique(self.support_labels, return_index=True)[1]]]


class EpisodeSampler:
    """Draws episodes from photos with the given labels; no photo appears twice in one."""

    def __init__(self, labels: np.ndarray) -> None:
        self._rows = np.argsort(labels, kind="stable")
        _, self._starts, self.sizes = np.unique(
            labels[self._rows], return_index=True, return_counts=True
        )

    def balanced(
        self, count: int, ways: int, shots: int, queries: int, seed: int
    ) -> Episodes | None:
        """Episodes for measuring, or None where the photos cannot support that many shots.

        There are fewer ways where there are fewer classes, and fewer queries in small classes.
        """
        ways, queries = min(ways, len(self.sizes)), min(queries, int(self.sizes.min()) - shots)
        if ways < 2 or queries < 1:
            return None
        rng = np.random.default_rng([seed, shots])
        rows = self._draw(count, ways, shots + queries, rng)
        return Episodes(
            ways,
            rows[..., :shots].reshape(count, -1),
            np.repeat(np.arange(ways), shots),
            rows[..., shots:].reshape(count, -1),
            np.repeat(np.arange(ways), queries),
        )

    def varied(self, ways: int, max_shots: int, queries: int, rng: np.random.Generator) -> Episodes:
        """One episode for training, in which each class has its own number of shots."""
        ways = min(ways, len(self.sizes))
        support, query = [], []
        most = rng.integers(max_shots) + 1
        for chosen in rng.choice(len(self.sizes), ways, replace=False):
            size = self.sizes[chosen]
            shots = min(rng.integers(most) + 1, size - 1)
            places = rng.choice(size, min(shots + queries, size), replace=False)
            rows = self._rows[self._starts[chosen] + places]
            support.append(rows[:shots])
            query.append(rows[shots:])
        return Episodes(ways, *_joined(support), *_joined(query))

    def _draw(self, count: int, ways: int, photos: int, rng: np.random.Generator) -> np.ndarray:
        classes = _distinct(np.full(count, len(self.sizes)), ways, rng)
        places = _distinct(self.sizes[classes].ravel(), photos, rng).reshape(count, ways, photos)
        return self._rows[self._starts[classes, None] + places]


def _joined(groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return np.concatenate(groups)[None], labels


def _distinct(limits: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each limit, `count` different numbers below it: Floyd's sampling, all rows at once."""
    chosen = np.empty((count, len(limits)), np.int32)
    for step in range(count):
        top = limits - count + step
        pick = rng.integers(top + 1, dtype=np.int32)
        chosen[step] = np.where((chosen[:step] == pick).any(0), top, pick)
    return rng.permuted(chosen.T, axis=1)
