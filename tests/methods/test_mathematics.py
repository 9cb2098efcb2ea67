"""The formulas, against references that share no code with them."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn.linear_model import LogisticRegression
from torchmetrics.image.fid import _compute_fid

from fsl.core.vectors import softmax
from fsl.evaluation import fid
from fsl.evaluation.confusion import confusion, summarise
from fsl.evaluation.fid import Inception, frechet_distance
from fsl.heads import logistic
from fsl.heads.calibration import calibration_error, fit_inverse_temperature
from fsl.networks import devices, gaussians
from fsl.networks.gaussians import Gaussian
from tests.helpers import scene_part

NORMALS = st.tuples(st.floats(-2, 2), st.floats(0.5, 2))


def gaussian(*dimensions):
    mean, deviation = torch.tensor(dimensions, dtype=torch.float64).T
    return Gaussian(mean, deviation**2)


@given(NORMALS, NORMALS)
def test_distances_match_numerical_integration(first, second):
    x = np.linspace(-25, 25, 20_001)
    p, q = stats.norm(*first), stats.norm(*second)
    overlap = integrate.trapezoid(np.sqrt(p.pdf(x) * q.pdf(x)), x)
    divergence = integrate.trapezoid(p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), x)
    transport = integrate.trapezoid(
        p.pdf(x) * (x - second[0] - second[1] * (x - first[0]) / first[1]) ** 2, x
    )
    one, other = gaussian(first), gaussian(second)
    assert gaussians.bhattacharyya(one, other).neg().exp().item() == pytest.approx(
        overlap, abs=1e-6
    )
    assert gaussians.hellinger(one, other).item() ** 2 == pytest.approx(1 - overlap, abs=1e-6)
    assert gaussians.kullback_leibler(one, other).item() == pytest.approx(divergence, abs=1e-5)
    assert gaussians.wasserstein(one, other).item() == pytest.approx(transport, abs=1e-5)
    assert one.log_density(torch.tensor([0.3])).item() == pytest.approx(p.logpdf(0.3), abs=1e-5)


@given(NORMALS, NORMALS, NORMALS)
def test_the_distance_is_a_mean_over_dimensions(first, second, shared):
    alone = gaussians.bhattacharyya(gaussian(first), gaussian(second))
    padded = gaussians.bhattacharyya(gaussian(first, shared), gaussian(second, shared))
    assert padded.item() == pytest.approx(alone.item() / 2, abs=1e-9)


def test_fid_of_a_shifted_and_scaled_set_is_known():
    points = torch.randn(30, 100, generator=torch.Generator().manual_seed(0))
    points -= points.mean(0)
    expected = 100 * 2**2 + (3 - 1) ** 2 * points.var(0).sum()
    assert frechet_distance(points, 3 * points + 2) == pytest.approx(expected.item(), rel=1e-5)


def test_fid_matches_torchmetrics():
    torch.manual_seed(0)
    one, other = (torch.randn(300, 8).double() @ torch.randn(8, 8).double() for _ in range(2))
    expected = _compute_fid(one.mean(0), one.T.cov(), other.mean(0), other.T.cov())
    assert frechet_distance(one, other) == pytest.approx(expected.item())


def test_inception_gives_the_same_features_in_onnx_runtime_and_in_torch(monkeypatch):
    pictures, inception = scene_part(range(2)).pixels[:, 0], Inception("torchvision")
    monkeypatch.setattr(devices, "half_precision", lambda _: None)
    monkeypatch.setattr(fid, "half_precision", lambda _: None)
    in_onnx = inception(pictures)
    monkeypatch.setattr(fid, "half_precision", lambda _: torch.bfloat16)
    torch.testing.assert_close(in_onnx, inception(pictures), atol=1e-3, rtol=0)


def test_inception_features_tell_a_slight_change_from_a_large_one():
    pictures, inception = scene_part(range(2)).pixels[:, 0], Inception("torchvision")
    real, slight, large = (inception(p) for p in (pictures, pictures | 1, pictures // 128 * 128))
    assert real.shape == (6, 2048)
    assert 5 * frechet_distance(real, slight) < frechet_distance(real, large)


@pytest.mark.parametrize("photos", [12, 200])
def test_logistic_regression_matches_scikit_learn(photos):
    points = np.random.default_rng(0).normal(size=(photos, 20)).astype(np.float32) / 20**0.5
    labels = np.arange(photos) % 3
    ours = logistic.regress(points, np.eye(3)[labels], 0.01, steps=60)
    inputs = np.column_stack([points, np.full(photos, logistic.BIAS_INPUT)])
    theirs = LogisticRegression(alpha=photos / 100, fit_intercept=False, tol=1e-8).fit(
        inputs, labels
    )
    probabilities = softmax(logistic.apply(ours, points))
    assert probabilities == pytest.approx(theirs.predict_proba(inputs), abs=2e-3)


def test_figures_cover_the_classes_that_truly_occur():
    truth, predicted = list("aaab"), list("aacb")
    summary = summarise(truth, predicted)
    assert [summary["classes"]["a"][key] for key in ("recall", "precision", "f1")] == [
        66.67,
        100,
        80,
    ]
    assert (summary["accuracy"], summary["macro_f1"], summary["weighted_f1"]) == (75, 90, 85)
    assert confusion(truth, predicted)["counts"] == [[2, 0, 1], [0, 1, 0], [0, 0, 0]]


def test_calibration_recovers_a_known_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 4))
    labels = (3 * logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert fit_inverse_temperature(logits, labels, prior=1, width=0.5) == pytest.approx(3, rel=0.08)
    assert calibration_error(
        np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 0, 1, 0])
    ) == pytest.approx(0.2)
