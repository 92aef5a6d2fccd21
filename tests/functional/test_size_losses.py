from math import e, log, nan

import pytest
import torch

from mmseg_volumetric.functional import size_losses as losses
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction, unpadded_area

ABSENT, TAGGED, UNKNOWN = (0, 0, 0, False), (0, 1, nan, True), (0, 1, nan, False)


def between(lower, upper):
    return lower, upper, (lower + upper) / 2, True


def labels_of(*rows, dtype=torch.float32):
    lower, upper, target, present = torch.tensor(rows, dtype=dtype).unbind(2)
    return SizeLabels(lower, upper, target, present.bool())


def whole(logits):
    return Prediction(logits, torch.ones_like(logits[:, :1], dtype=torch.float32))


# Two pixels. The shares are 0.5, 0.3 and 0.2.
TWO_PIXELS = torch.tensor([[0.8, 0.2], [0.1, 0.5], [0.1, 0.3]]).log().view(1, 3, 1, 2)
ROW = [between(0.6, 0.7), between(0.2, 0.4), ABSENT]
EVERY_LOSS = pytest.mark.parametrize(
    "loss",
    [
        lambda p, labels: losses.quadratic_volume_loss(p.shares, labels),
        lambda p, labels: losses.outside_quadratic_volume_loss(p.shares, labels),
        losses.negative_loss,
        losses.tag_loss,
        lambda p, labels: losses.tag_loss(p, labels, background=True),
    ],
    ids=["qvl", "oqvl", "negative", "tag", "tag_background"],
)


def test_qvl_aims_at_the_upper_edge_or_the_midpoint():
    shares, labels = whole(TWO_PIXELS).shares, labels_of(ROW)
    assert losses.quadratic_volume_loss(shares, labels) == pytest.approx(0.2**2 + 0.1**2 + 0.2**2)
    assert losses.quadratic_volume_loss(shares, labels, "midpoint") == pytest.approx(
        0.15**2 + 0.2**2
    )


def test_qvl_only_bounds_a_class_with_no_point_estimate():
    labels = labels_of([TAGGED, (0.4, 1, nan, True), UNKNOWN])
    assert losses.quadratic_volume_loss(whole(TWO_PIXELS).shares, labels) == pytest.approx(0.1**2)


def test_oqvl_is_free_inside_the_bounds():
    value = losses.outside_quadratic_volume_loss(whole(TWO_PIXELS).shares, labels_of(ROW))
    assert value == pytest.approx(0.1**2 + 0.2**2)


def test_negative_loss_averages_over_pixels_and_absent_classes():
    value = losses.negative_loss(whole(TWO_PIXELS), labels_of([TAGGED, ABSENT, ABSENT]))
    assert value == pytest.approx(-log(0.9 * 0.5 * 0.9 * 0.7) / 4, rel=1e-4)


def test_tag_loss_matches_the_pooling_formula():
    # Four pixels with equal logits of 3: p = v = 0.5, and sum(p) = 2.
    prediction, focal = whole(torch.full((1, 2, 2, 2), 3.0)), 0.5**3 * log(0.51)
    score = 2 * 3 / (1 + 2) + focal
    expected = (log(1 + e**-score) + log(1 + e**score)) / 2
    assert losses.tag_loss(prediction, labels_of([TAGGED, ABSENT])) == pytest.approx(expected)
    score = 2 * 1 / (1 + 2) + focal  # Against a background, both logits count as 1.
    value = losses.tag_loss(prediction, labels_of([TAGGED, ABSENT]), background=True)
    assert value == pytest.approx(log(1 + e**score))


def test_tag_loss_does_not_see_sizes():
    tags = labels_of([TAGGED, TAGGED, ABSENT])
    prediction = whole(TWO_PIXELS)
    assert losses.tag_loss(prediction, labels_of(ROW)) == losses.tag_loss(prediction, tags)


@EVERY_LOSS
def test_gradcheck(loss):
    torch.manual_seed(0)
    logits = torch.randn(2, 3, 3, 3, dtype=torch.float64, requires_grad=True)
    area = unpadded_area(torch.tensor([[12, 12], [6, 9]]), (12, 12), (3, 3)).double()
    labels = labels_of(ROW, [(0.6, 1, nan, True), UNKNOWN, ABSENT], dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda x: loss(Prediction(x, area), labels), logits)


@EVERY_LOSS
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_large_saturated_half_precision_map_stays_finite(loss, dtype):
    logits = torch.zeros(1, 3, 300, 300, dtype=dtype)
    logits[:, 2] = 1000
    value = loss(whole(logits.requires_grad_()), labels_of(ROW))
    value.backward()
    assert value.dtype == torch.float32 and 0 < value < torch.inf
    assert logits.grad.isfinite().all()


@EVERY_LOSS
def test_labels_that_say_nothing_cost_nothing_but_keep_the_graph(loss):
    logits = TWO_PIXELS.clone().requires_grad_()
    value = loss(whole(logits), labels_of([UNKNOWN] * 3))
    value.backward()
    assert value == 0 and not logits.grad.any()


@EVERY_LOSS
def test_a_batch_is_the_mean_of_its_images(loss):
    logits, rows = torch.randn(2, 3, 4, 4), [ROW, [TAGGED, ABSENT, ABSENT]]
    apart = [loss(whole(logits[[i]]), labels_of(rows[i])) for i in range(2)]
    torch.testing.assert_close(loss(whole(logits), labels_of(*rows)), sum(apart) / 2)


@EVERY_LOSS
def test_padding_does_not_count(loss):
    logits = torch.randn(1, 3, 4, 4)
    padded = Prediction(logits, unpadded_area(torch.tensor([[16, 24]]), (32, 32), (4, 4)))
    expected = loss(whole(logits[..., :2, :3]), labels_of(ROW))
    torch.testing.assert_close(loss(padded, labels_of(ROW)), expected)


@EVERY_LOSS
def test_no_value_is_read_on_the_host(loss):
    # Meta tensors have no values, so `.item()`, a branch or a boolean index would raise.
    labels = SizeLabels(*(field.to("meta") for field in labels_of(ROW)))
    assert loss(whole(TWO_PIXELS.to("meta")), labels).is_meta


def test_a_cell_on_the_edge_of_the_padding_counts_in_part():
    area = unpadded_area(torch.tensor([[12, 10]]), (16, 16), (2, 2))
    assert area[0, 0].tolist() == [[1, 0.25], [0.5, 0.125]]
    logits = torch.tensor([[[1.0, 0], [0, 0]], [[0, 1], [1, 1]]])[None]
    assert Prediction(logits, area).argmax_shares[0].tolist() == pytest.approx([8 / 15, 7 / 15])
