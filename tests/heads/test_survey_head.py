"""The linear head, novelty and the checks, on made-up features with known classes."""

import numpy as np
import pytest

from fsl.core.vectors import normalize, softmax
from fsl.encoders.blocks import Block
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.heads.checks import Moments, is_no_better_than_guessing, is_shifted
from fsl.heads.kinds.linear import LinearHead
from fsl.heads.novelty import Novelty

CENTRES = np.random.default_rng(0).normal(size=(4, 200))


def photos(sizes, seed, noise=2.0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    vectors = CENTRES[labels] + noise * np.random.default_rng(seed).normal(size=(len(labels), 200))
    return Features.plain(normalize(vectors).astype(np.float32)), labels


def test_a_class_that_is_not_in_the_survey_is_not_invented():
    flight, false_alarms = photos([600], 0, noise=4)[0], []
    for draw in range(1, 9):
        heads = (
            LinearHead.fit(*photos([5, 5], draw, 4), g) for g in (None, SurveyGraph.of(flight))
        )
        false_alarms.append([head.logits(flight).argmax(1).mean() for head in heads])
    alone, informed = np.mean(false_alarms, 0)
    assert informed < 0.7 * alone


@pytest.mark.parametrize(("noise", "tolerance"), [(1, 0.015), (12, 0.15)])
def test_one_label_a_class_claims_about_what_it_gets_right(noise, tolerance):
    """The classes are plain clusters, or are lost in the noise."""
    flight, truth = photos([200, 200, 200], 0, noise)
    survey, excess = SurveyGraph.of(flight), []
    for draw in range(1, 6):
        logits = LinearHead.fit(*photos([1, 1, 1], draw, noise), survey).logits(flight)
        excess.append(softmax(logits).max(1).mean() - (logits.argmax(1) == truth).mean())
    assert np.mean(excess) == pytest.approx(0, abs=tolerance)


def test_the_labels_choose_the_block_that_tells_their_classes_apart():
    (useful, labels), (useless, _) = photos([100, 100], 1), photos([200], 2)
    features = Features(
        np.hstack([useless.vectors, useful.vectors]), (Block(200), Block(200, 1 / 3))
    )
    head = LinearHead.fit(features[::10], labels[::10])
    first, second = (np.abs(part).sum() for part in np.split(head.coefficients[:-1], 2))
    assert second > 2 * first
    assert (head.logits(features).argmax(1) == labels).mean() > 0.95


@pytest.mark.parametrize("missing", [0, 100])
def test_unknown_follows_the_evidence(missing):
    (labelled, labels), (survey, truth) = photos([5, 5, 5], 1), photos([300, 200, 100, missing], 2)
    predicted = LinearHead.fit(labelled, labels, SurveyGraph.of(survey)).logits(survey).argmax(1)
    unknown = Novelty.fit(labelled, labels, (survey, predicted))(survey, predicted) > 1
    assert unknown[truth < 3].mean() < (0.1 if missing else 0.01)
    assert unknown[truth == 3].sum() >= 0.9 * missing


def test_other_shares_of_the_same_scenes_are_no_shift_and_other_scenes_are():
    seen = photos([100, 100], 1)[0].vectors
    assert not is_shifted(Moments.of(photos([0, 300], 2)[0].vectors), seen, 2)
    assert is_shifted(Moments.of(photos([0, 0, 300], 2)[0].vectors), seen, 2)
    assert not is_shifted(Moments.of(photos([0, 0, 5], 2)[0].vectors), seen, 2)


def test_shuffled_labels_are_no_better_than_guessing():
    features, labels = photos([10, 10, 10], 1)
    assert not is_no_better_than_guessing(features.vectors, labels)
    assert is_no_better_than_guessing(
        features.vectors, np.random.default_rng(0).permutation(labels)
    )
