from math import log, nan

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from torch.nn import functional as F

from mmseg_volumetric.functional import affinity, clusters, refinement, smoothness
from mmseg_volumetric.functional.filter_bank import CONTRAST, MEDIUM, filter_bank
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.size_divergence import goal_shares, size_divergence_loss

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def labels(*cells):
    lower, upper, target = torch.tensor([cells], dtype=torch.float64).unbind(2)
    return SizeLabels(lower, upper, target, (lower > 0) | (target > 0))


def exact(shares):
    return SizeLabels(shares, shares, shares, shares > 0)


def test_divergence_by_hand():
    shares = torch.tensor([[0.25, 0.5, 0.25]], dtype=torch.float64)
    given = labels((0.4, 0.6, 0.5), (0.5, 0.5, 0.5), (0, 0, 0))
    # The first class costs 0.5 log 2 - 0.5 + 0.25, the second nothing, the absent one its share.
    expected = 0.1 * (log(1 + (0.5 * log(2) - 0.25) / 0.1) + log(1 + 0.25 / 0.1))
    assert size_divergence_loss(shares, given, 0.1).item() == pytest.approx(expected, abs=1e-5)
    assert torch.autograd.gradcheck(
        lambda v: size_divergence_loss(v, given), shares.requires_grad_()
    )


def test_slack_frees_only_a_range_that_starts_at_zero():
    shares = torch.tensor([[0.08]], dtype=torch.float64)
    # All that is left of the way from 8% to the middle is a tenth of a point.
    loose = size_divergence_loss(shares, labels((0, 0.1, 0.05)), slack=1)
    assert loose == pytest.approx(size_divergence_loss(shares, labels((0.079,) * 3)))
    for cell, slack in (((0, 0.1, 0.05), 0), ((0.01, 0.09, 0.05), 1)):
        assert size_divergence_loss(shares, labels(cell), slack=slack) > 1e-3


def test_a_wild_entry_pulls_less_than_a_near_miss():
    def pull(target):
        shares = torch.tensor([[0.05]], dtype=torch.float64, requires_grad=True)
        size_divergence_loss(shares, labels((target,) * 3)).backward()
        return -shares.grad.item()

    assert 0 < pull(0.8) < pull(0.1)


def test_classes_without_a_size_share_what_is_left():
    given = labels((0.6, 0.6, 0.6), (0, 1, nan), (0, 1, nan))
    goal = goal_shares(torch.tensor([[0.2, 0.6, 0.2]], dtype=torch.float64), given)
    assert goal[0].tolist() == pytest.approx([0.6, 0.3, 0.1])


def test_a_row_that_says_nothing_costs_nothing():
    shares = torch.tensor([[0.9, 0.1]], dtype=torch.float64)
    assert size_divergence_loss(shares, labels((0, 1, nan), (0, 1, nan))) < 1e-9


def halves(split):
    return F.one_hot((torch.arange(12) >= split).long()).T[None, :, None].repeat(1, 1, 6, 1).float()


@pytest.mark.parametrize(
    "disagreement", [smoothness.colour_disagreement, smoothness.feature_disagreement]
)
def test_smoothness_wants_firm_edges_where_the_image_has_them(disagreement):
    def cost(logits):
        return disagreement(Prediction(logits, torch.ones(1, 1, 6, 12)), halves(6)).item()

    assert cost(20 * halves(6)) < 1e-3 < 0.02 < cost(20 * halves(3))
    assert cost(0 * halves(6)) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "disagreement", [smoothness.colour_disagreement, smoothness.feature_disagreement]
)
def test_smoothness_ignores_predictions_on_padding(disagreement):
    prediction = Prediction(20 * halves(6), halves(6)[:, :1])
    assert disagreement(prediction, torch.ones(1, 3, 6, 12)).item() < 1e-6


@seeded
@given(st.integers(0, 99), st.integers(1, 4))
def test_feature_spread_is_the_distance_to_each_class_centre_without_the_padding(seed, classes):
    torch.manual_seed(seed)
    mask, features = torch.randint(classes, (6, 12)), torch.randn(1, 5, 6, 12)
    logits = 50.0 * F.one_hot(mask, classes).movedim(2, 0)[None]
    spread = smoothness.feature_spread(Prediction(logits, halves(6)[:, :1]), features)
    unit = F.normalize(features[0, :, :, :6], dim=0)
    lengths = [unit[:, mask[:, :6] == index].sum(1).norm() for index in range(classes)]
    assert spread.item() == pytest.approx(1 - sum(lengths).item() / 36, abs=1e-5)


def test_feature_spread_draws_a_stray_place_to_the_class_that_it_resembles():
    logits = halves(5).requires_grad_()
    smoothness.feature_spread(Prediction(logits, torch.ones(1, 1, 6, 12)), halves(6)).backward()
    assert (logits.grad[0, 0, :, 5] < 0).all() and (logits.grad[0, 0, :, 6] > 0).all()


def test_refinement_moves_an_edge_to_the_images():
    logits, classes = refinement.refine(halves(5), halves(6), edge_weight=4, distances=(1, 2))
    assert torch.equal(classes[logits.argmax(1)], halves(6).argmax(1))


def test_refinement_averages_a_speck_away_unless_its_class_is_small():
    logits, tokens = 5 * halves(11), torch.ones(1, 4, 6, 12)
    for bulk, cells in (([1.0, 1.0], 0), ([1.0, 0.2], 6)):
        refined, _ = refinement.refine(logits, tokens, tokens, torch.tensor(bulk), 0.7)
        assert refined.argmax(1).sum() == cells


@seeded
@given(st.integers(0, 99), st.integers(1, 40), st.integers(1, 40))
def test_strips_give_the_argmax_of_plain_upsampling(seed, height, width):
    logits = torch.randn(1, 3, 5, 7, generator=torch.Generator().manual_seed(seed))
    classes = torch.tensor([2, 5, 254])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refinement, "UPSAMPLING_VALUES", 200)
        mask = refinement.full_size_mask(logits, classes, (height, width))
    expected = classes[F.interpolate(logits, (height, width), mode="bilinear").argmax(1)]
    assert torch.equal(mask.long(), expected)


@seeded
@given(st.integers(0, 99), st.integers(1, 80))
def test_averages_keep_probabilities_summing_to_one(seed, width):
    torch.manual_seed(seed)
    maps, features = torch.randn(2, 3, 4, width).softmax(1), torch.randn(2, 5, 4, width)
    graph = affinity.ColourGraph(features, (1, 6))
    for average in (affinity.feature_average(maps, features), graph.average(maps)):
        assert torch.allclose(average.sum(1), torch.ones(()), atol=1e-5)


def test_the_filter_bank_agrees_with_scipy():
    images = torch.randn(1, 3, 20, 30, generator=torch.Generator().manual_seed(0))

    def blur(maps):
        return torch.tensor(gaussian_filter(maps, 2, mode="nearest", radius=5, axes=(-2, -1)))

    bank, grey = filter_bank(images, (20, 30)), images.mean(1)
    assert torch.allclose(bank[:, MEDIUM], blur(images), atol=1e-5)
    deviation = (blur(grey**2) - blur(grey) ** 2).sqrt()
    assert torch.allclose(bank[:, CONTRAST[1]], deviation, atol=1e-3)


@seeded
@given(st.integers(0, 99))
def test_sizes_name_the_clusters(seed):
    torch.manual_seed(seed)
    cover, names = torch.rand(40, 5).mul(4).softmax(1), torch.tensor([2, 0, 1, 0, 2])
    table = clusters.name_clusters(cover, exact(cover @ F.one_hot(names).float()))
    assert torch.equal(table.argmax(1), names)


def test_balance_gives_a_small_class_its_share_of_the_argmax():
    logits = torch.randn(4, 2000, 2, generator=torch.Generator().manual_seed(0)) * 0.2
    logits[..., 0] += 2
    bias = clusters.balance(logits, exact(torch.tensor([[0.95, 0.05]] * 4)))
    assert (logits + bias).argmax(2).float().mean().item() == pytest.approx(0.05, abs=0.005)
