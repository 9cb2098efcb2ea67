import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsl import neighbours
from fsl.data.episodes import Sampler

SIZES = st.lists(st.integers(2, 30), min_size=2, max_size=9)


def shuffled_labels(sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


def check(episodes, labels):
    ways = np.append(episodes.support_labels, episodes.query_labels)
    assert set(episodes.support_labels) == set(episodes.query_labels) == set(range(episodes.ways))
    for rows in np.hstack([episodes.support, episodes.query]):
        assert len(set(rows)) == len(rows)
        assert (
            len(set(zip(ways, labels[rows], strict=True)))
            == len(set(labels[rows]))
            == episodes.ways
        )


@given(SIZES, st.integers(1, 5))
def test_balanced_episodes_are_sound_or_not_offered(sizes, shots):
    labels = shuffled_labels(sizes)
    episodes = Sampler(labels).balanced(20, 5, shots, 15, seed=1)
    assert (episodes is None) == (min(sizes) <= shots)
    if episodes:
        check(episodes, labels)
        assert episodes.ways == min(5, len(sizes))
        assert (episodes.query == Sampler(labels).balanced(20, 5, shots, 15, seed=1).query).all()


@given(SIZES, st.integers(0, 99))
def test_training_episodes_are_sound(sizes, seed):
    labels = shuffled_labels(sizes)
    check(Sampler(labels).varied(5, 5, 8, np.random.default_rng(seed)), labels)


def test_every_photo_is_as_likely_to_be_support():
    support = Sampler(np.repeat([0, 1], 10)).balanced(20_000, 2, 1, 5, seed=0).support
    assert np.abs(np.bincount(support.ravel()) / 2_000 - 1).max() < 0.08


def test_the_clustered_search_finds_nearly_all_true_neighbours(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = neighbours.unit(
        rng.normal(size=(50, 16)).repeat(40, 0) + 0.4 * rng.normal(size=(2000, 16))
    )
    truth = np.argsort(-vectors @ vectors.T)[:, 1:6]
    assert (np.sort(neighbours.nearest(vectors, 5)[0]) == np.sort(truth)).all()
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    assert (neighbours.nearest(vectors, 5)[0][:, :, None] == truth[:, None]).any(1).mean() > 0.97
