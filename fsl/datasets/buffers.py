"""Buffers between the parts of a split, where overlapping photos form one long chain.

All the frames of a mapping flight are linked through their neighbours. They can go to different
parts only if a band of frames between those is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra, reverse_cuthill_mckee

from fsl.labels.label import PARTS

SHORTEST_CUT = 28  # A shorter chain would give pieces of under four photos at 4:1:2.


def linked_groups(pairs: np.ndarray, rows: Iterable[int]) -> list[list[int]]:
    """The rows, gathered where a chain of pairs among them links them."""
    members = np.array(sorted(rows), int)
    components = connected_components(_graph(pairs, members))[1]
    groups = defaultdict(list)
    for row in members.tolist():
        groups[components[row]].append(row)
    return list(groups.values())


def buffer_rows(
    pairs: np.ndarray, rows: list[int], placed: Mapping[int, str], ratio: tuple[int, ...]
) -> list[int]:
    """Those to leave out, so that no pair links two parts. A placed row outranks a new one."""
    members = np.array(rows, int)
    graph = _graph(pairs, members)
    sides, ranks = np.full((2, graph.shape[0]), -1)
    if anchors := [row for row in rows if row in placed]:
        sides[anchors] = [PARTS.index(placed[row]) for row in anchors]
        ranks[anchors] = len(PARTS)
        *_, nearest = dijkstra(graph, indices=anchors, return_predecessors=True, min_only=True)
        sides = np.where(nearest >= 0, sides[nearest.clip(0)], -1)
    chain = np.array(max(linked_groups(pairs, rows), key=len, default=[]), int)
    if len(chain) > max(SHORTEST_CUT, len(rows) / 2) and sides[chain[0]] < 0:
        # This order keeps linked rows close together, so few pairs cross a cut in it.
        order = chain[reverse_cuthill_mckee(graph[chain][:, chain], symmetric_mode=True)]
        ends = np.cumsum(ratio) / sum(ratio) * len(order)
        sides[order] = np.searchsorted(ends, np.arange(len(order)), "right")
        if np.isin(_weaker_ends(graph, sides, ranks), chain).sum() > len(chain) / 2:
            sides[chain] = -1  # The photos overlap too densely to be parted.
    return _weaker_ends(graph, sides, ranks).tolist()


def _weaker_ends(graph: csr_array, sides: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Of each pair across two sides. Between equals, test goes before val, and val before train."""
    one, other = graph.nonzero()
    strength = ranks + sides
    return np.unique(one[(sides[one] != sides[other]) & (strength[one] < strength[other])])


def _graph(pairs: np.ndarray, members: np.ndarray) -> csr_array:
    first, second = pairs[np.isin(pairs, members).all(1)].T.astype(np.int32)
    graph = coo_array((np.ones(len(first)), (first, second)), (members.max(initial=0) + 1,) * 2)
    return (graph + graph.T).astype(bool).tocsr()
