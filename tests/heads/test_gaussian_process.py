from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

from fsl.encoders.features import Features
from fsl.heads.kinds.gaussian_process import BIAS_VARIANCE, GaussianProcessHead
from fsl.review.variance_reduction import most_informative

RNG = np.random.default_rng(0)
NOISY = Features.plain(RNG.normal(size=(200, 64)).astype(np.float32))
SIDES = np.arange(200) % 2


def test_without_positions_it_is_scikit_learns_gaussian_process():
    head = GaussianProcessHead.fit(NOISY[:40], SIDES[:40], calibrate=False)
    peer = GaussianProcessRegressor(
        DotProduct(BIAS_VARIANCE**0.5), alpha=GaussianProcessHead.noise, optimizer=None
    )
    peer.fit(head.space(NOISY.vectors[:40]), SIDES[:40] - 0.5)
    mean, covariance = peer.predict(head.space(NOISY.vectors[40:]), return_cov=True)
    assert np.corrcoef(head.logits(NOISY[40:])[:, 1], mean)[0, 1] == pytest.approx(1)
    assert head.posterior_covariance(NOISY[:40], NOISY[40:]) == pytest.approx(covariance, abs=1e-4)


def test_a_label_speaks_for_its_neighbours_and_not_for_another_town():
    positions = np.column_stack([30 + 0.03 * SIDES, RNG.uniform(-85, -84.998, 200)])
    districts = replace(NOISY, positions=positions)
    head = GaussianProcessHead.fit(districts[:40], SIDES[:40])
    assert (head.logits(districts[40:]).argmax(1) == SIDES[40:]).mean() > 0.95
    assert head.logits(replace(NOISY, positions=positions + 1)) == pytest.approx(head.logits(NOISY))


def test_suggestions_are_close_calls_that_differ_from_each_other():
    head = GaussianProcessHead.fit(NOISY[:20], SIDES[:20])
    twins = Features.concatenate([NOISY, NOISY])
    offered = np.tile(np.arange(200) >= 20, 2)
    chosen = np.array(most_informative(head, NOISY[:20], twins, offered, 8))
    assert offered[chosen].all() and len(set(chosen % 200)) == 8
    margins = np.ptp(head.logits(twins), axis=1)
    assert margins[chosen].max() < np.median(margins)
