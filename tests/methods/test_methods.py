"""Each method against easyfsl, or against a case small enough to work out."""

import math

import easyfsl.methods as peers
import numpy as np
import pytest
import torch

from fsl.heads.choice import build_method
from fsl.methods.base import FeatureSpace, TrainingEpisode, normalize
from fsl.settings import MethodSettings

PEERS = {
    "protonet": peers.PrototypicalNetworks,
    "simpleshot": peers.SimpleShot,
    "bdcspn": peers.BDCSPN,
    "tim": peers.TIM,
    "finetune": peers.Finetune,
    "transductive_finetune": peers.TransductiveFinetuning,
}
EAST, NORTH, WEST = [1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]


def method(name, channels=2, grid=1, **settings):
    torch.manual_seed(0)
    space = FeatureSpace(channels, grid, frozen=True, attention=True, picture_side=16)
    return build_method(MethodSettings(name=name, **settings), space)


def logits(model, support, labels, query):
    state = model.fit(torch.tensor([support]), torch.tensor(labels))
    return model.compare(state, torch.tensor([[query]]))[0, 0].tolist()


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("shots", [1, 5])
def test_agrees_with_easyfsl(name, shots):
    torch.manual_seed(shots)
    labels, centres = torch.arange(5).repeat(shots), torch.randn(4, 5, 64)
    support, queries = (
        normalize(centres.repeat(1, n, 1) + 3 * torch.randn(4, 5 * n, 64)) for n in (shots, 15)
    )
    ours, theirs = method(name), []
    for known, unknown in zip(support, queries, strict=True):
        peer = PEERS[name]()
        peer.process_support_set(known, labels)
        theirs.append(peer(unknown).argmax(1))
    predicted = ours.score(ours.fit(support, labels), queries).argmax(-1)
    assert (predicted == torch.stack(theirs)).float().mean() >= 0.99


def test_matchingnet_averages_attention_within_a_class():
    east, north = math.exp(10 * 0.6), math.exp(10 * 0.8)
    expected = np.log(np.array([(east + north) / 2, north]) / (east + 2 * north))
    scores = logits(method("matchingnet"), [EAST, NORTH, NORTH], [0, 0, 1], [0.6, 0.8])
    assert scores == pytest.approx(expected, abs=1e-4)


def test_triplet_scores_mean_distance_and_hinges_its_loss():
    triplet = method("triplet")
    assert logits(triplet, [EAST, NORTH, WEST], [0, 0, 1], EAST) == pytest.approx([-1, -4])
    tokens = torch.tensor([[EAST] * 2, [NORTH] * 2, [[0.6, 0.8]] * 2])
    episode = TrainingEpisode(
        tokens[:2], torch.tensor([0, 1]), tokens[2:], torch.tensor([[1.0, 0.0]]), None
    )
    assert triplet.losses(episode)["loss"].item() == pytest.approx(0.8 - 0.4 + 0.5)


def test_relationnet_sees_product_and_difference():
    relation = method("relationnet", channels=1)
    with torch.no_grad():
        for weight in relation.parameters():
            weight.zero_()
        relation.relate[0].weight[0] = torch.tensor([5.0, 0, -1, -1])
        relation.relate[2].weight[0, 0] = 2
    assert logits(relation, [EAST, NORTH, WEST], [0, 0, 1], EAST) == pytest.approx(
        [2 * (2.5 - 1), 0]
    )


def test_dn4_sums_the_three_nearest_cells_of_a_class():
    support = [[EAST, NORTH, WEST, WEST], [EAST, WEST, WEST, WEST], [NORTH] * 4]
    scores = logits(method("dn4", grid=2), support, [0, 0, 1], [EAST, EAST, EAST, NORTH])
    assert scores == pytest.approx([3 * 2 + 1, 3])


@pytest.mark.parametrize("omega", [0, 1, 2])
def test_dbrn_weighs_regions_by_co_occurrence(omega):
    dbrn = method("dbrn", grid=2, dbrn={"omega": omega, "neighbours": 2})
    east, north = ((1 + 3 / 4) / 2) ** omega, ((1 + 1 / 4) / 2) ** omega
    expected = 15 * (east * 1 + 3 * north * 0.5) / (east + 3 * north)
    scores = logits(dbrn, [[EAST, EAST, EAST, NORTH]], [0], [EAST, NORTH, NORTH, NORTH])
    assert scores == pytest.approx([expected])


@pytest.mark.parametrize("name", ["attbhfa", "hela_vfa"])
def test_gaussian_prototypes_pool_their_spread(name):
    # Means 0, 2 and 5, so the spread is (1 + 1 + 0) / 3 for both classes.
    support = [[[mean], [1.0]] for mean in (0.0, 2.0, 5.0)]
    both = 1 + 5 / 3
    distances = np.array([0, 16]) / (4 * both) + 0.5 * math.log(both / (2 * math.sqrt(5 / 3)))
    scores = logits(method(name), support, [0, 0, 1], [[1.0], [1.0]])
    assert scores == pytest.approx(-distances / 0.02, rel=1e-4)


def test_a_one_photo_class_keeps_its_recall_beside_larger_ones():
    model = method("attbhfa", channels=64)
    labels, centres = torch.tensor([0] + [1, 2, 3, 4] * 20), torch.randn(5, 2, 64)
    support = model.embed(centres[labels] + torch.randn(81, 2, 64))
    queries = model.embed(centres[0] + torch.randn(200, 2, 64))
    predicted = model.compare(model.fit(support[None], labels), queries[None]).argmax(-1)
    assert (predicted == 0).float().mean() > 0.95


@pytest.mark.parametrize("similarity", ["eq14", "eq12", "hellinger", "kl"])
def test_gradients_are_finite_and_not_zero_at_the_papers_temperature(similarity):
    model = method("attbhfa", 384, 2, attbhfa={"similarity": similarity, "temperature": 0.01})
    torch.nn.init.normal_(model.autoencoder.from_shared.weight)  # It is zero until the first step.
    tokens, labels = torch.randn(10, 5, 384), torch.arange(5)
    tokens[5] = tokens[0]  # At distance 0, the root in Hellinger's has no finite slope.
    losses = model.losses(
        TrainingEpisode(tokens[:5], labels, tokens[5:], torch.eye(5), torch.rand(10, 16, 16, 3))
    )
    heads = [model.mean_head.weight, model.variance_head.weight, model.attention.gain]
    for term in ("similarity", "cce", "reconstruction"):
        for gradient in torch.autograd.grad(losses[term], heads, retain_graph=True):
            assert gradient.isfinite().all()
            assert gradient.abs().max() > 0
    expected = losses["similarity"] + 0.5 * losses["cce"] + losses["reconstruction"]
    assert losses["loss"].item() == pytest.approx(expected.item())
