"""Nearest neighbours among very many vectors, by an inverted file index.

scikit-learn's search is exhaustive in these dimensions, which took 16 times as long on 60,000
vectors. USearch's graph took twice as long, and Faiss brings an OpenMP runtime of its own.
"""

import math
from collections.abc import Iterator

import numpy as np

from fsl.core.vectors import normalize

EXACT_UP_TO = 6_000  # Up to this many vectors, comparing all pairs takes a fraction of a second.
BLOCK_CELLS = 8_000_000  # A block of this many cosines takes 32 MB.
PROBES = 8  # With each vector in so many clusters, 96% of AIDER's true neighbours are found.


def nearest(
    vectors: np.ndarray, count: int, queries: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and cosines of each query's nearest unit vectors, both [N, count], unordered.

    Without queries, they are those of each vector's nearest others.
    """
    asked = vectors if queries is None else queries
    found = np.empty((len(asked), count), int)
    cosines = np.empty(found.shape, np.float32)
    for rows, columns in _cells(asked, vectors, count):
        candidates = vectors[columns].T
        for chunk in _chunks(rows, len(columns)):
            block = asked[chunk] @ candidates
            if queries is None:
                block[chunk[:, None] == columns] = -1
            best = np.argpartition(block, -count, axis=1)[:, -count:]
            found[chunk], cosines[chunk] = columns[best], np.take_along_axis(block, best, axis=1)
    return found, cosines


def centroids(vectors: np.ndarray, count: int, rounds: int = 5, seed: int = 0) -> np.ndarray:
    """Spherical k-means on a sample of the unit vectors: [count, D]."""
    sample = vectors[np.random.default_rng(seed).permutation(len(vectors))[: 64 * count]]
    means = sample[:count]
    for _ in range(rounds):
        members = (sample @ means.T).argmax(1) == np.arange(len(means))[:, None]
        means = normalize(members.astype(np.float32) @ sample + 1e-3 * means)
    return means


def edges(near: np.ndarray) -> np.ndarray:
    """Each row beside each of its neighbours: [N, k] to [N * k, 2]."""
    return np.column_stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])


def unordered(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two different rows once, with the lower first."""
    different: np.ndarray = pairs[pairs[:, 0] != pairs[:, 1]]
    different.sort()
    return np.unique(different, axis=0)


def _cells(
    queries: np.ndarray, vectors: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of queries, each with its candidates. A vector is one in its nearest few clusters."""
    everything = np.arange(len(vectors))
    if len(queries) * len(vectors) <= EXACT_UP_TO**2:
        yield np.arange(len(queries)), everything
        return
    means = centroids(vectors, round(1.5 * math.sqrt(len(vectors))))
    homes = np.concatenate([block.argmax(1) for block in _cosines(queries, means)])
    near = [np.argsort(block)[:, -PROBES:].copy() for block in _cosines(vectors, means)]
    spread = np.vstack(near).ravel()
    for home in np.unique(homes):
        columns = np.flatnonzero(spread == home) // near[0].shape[1]
        yield np.flatnonzero(homes == home), columns if len(columns) > count else everything


def _cosines(vectors: np.ndarray, means: np.ndarray) -> Iterator[np.ndarray]:
    return (block @ means.T for block in _chunks(vectors, len(means)))


def _chunks(rows: np.ndarray, width: int) -> list[np.ndarray]:
    return np.array_split(rows, max(1, math.ceil(len(rows) * width / BLOCK_CELLS)))
