import numpy as np

from fsl.core import neighbours
from fsl.core.vectors import normalize


def test_the_clustered_search_finds_nearly_all_true_neighbours(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = normalize(rng.normal(size=(50, 16)).repeat(40, 0) + 0.4 * rng.normal(size=(2000, 16)))
    truth = np.argsort(-vectors @ vectors.T)[:, 1:6]
    assert (np.sort(neighbours.nearest(vectors, 5)[0]) == np.sort(truth)).all()
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    assert (neighbours.nearest(vectors, 5)[0][:, :, None] == truth[:, None]).any(1).mean() > 0.97


def test_queries_find_their_own_neighbours_even_among_copies(monkeypatch):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(50, 16))
    vectors, queries = (
        normalize(centres.repeat(n, 0) + 0.4 * rng.normal(size=(50 * n, 16))) for n in (20, 60)
    )
    truth = np.argsort(-queries @ vectors.T)[:, :5]
    assert (np.sort(neighbours.nearest(vectors, 5, queries)[0]) == np.sort(truth)).all()
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    found, _ = neighbours.nearest(vectors, 5, queries)
    assert (found[:, :, None] == truth[:, None]).any(1).mean() > 0.97
    _, cosines = neighbours.nearest(vectors[:2].repeat(500, 0), 5, vectors[:2].repeat(9, 0))
    assert np.allclose(cosines, 1)
