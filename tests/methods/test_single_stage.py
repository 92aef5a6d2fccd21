from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmseg.registry import MODELS

from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.pamr import DILATIONS, pamr
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.self_training import IGNORED, balanced_mask_loss, pseudo_masks
from mmseg_volumetric.methods.single_stage.head import GlobalCueInjection, stochastic_gate
from mmseg_volumetric.methods.single_stage.mask_loss import PAMRMaskLoss

examples = settings(max_examples=15, deadline=None, derandomize=True)
seeds = st.integers(0, 2**31)


def tagged(present):
    present = torch.as_tensor(present).bool()
    upper = present.float()
    return SizeLabels(0 * upper, upper, torch.where(present, torch.nan, 0), present)


def whole(logits, **fields):
    return Prediction(logits, torch.ones_like(logits[:, :1]), **fields)


def literal_pamr(masks, image):
    height, width = image.shape[1:]
    matrix = np.zeros((height, width, height, width))
    stencils = [(d * y, d * x) for d in DILATIONS for y, x in product((-1, 0, 1), repeat=2)]
    for y, x in np.ndindex(height, width):
        rows, columns = np.clip(np.add(stencils, (y, x)), 0, (height - 1, width - 1)).T
        samples, others = image[:, rows, columns], np.any(stencils, 1)
        scale = 1e-8 + 0.1 * samples.std(1, ddof=1, keepdims=True)
        weights = np.exp((-abs(image[:, y, x, None] - samples[:, others]) / scale).mean(0))
        np.add.at(matrix[y, x], (rows[others], columns[others]), weights / weights.sum())
    for _ in range(10):
        masks = np.einsum("yxij,cij->cyx", matrix, masks)
    return masks


@examples
@given(seeds, st.integers(1, 27), st.integers(1, 8), st.sampled_from([1, 2, 256]))
def test_pamr_on_a_normalised_image_is_its_formula(seed, height, width, grey_levels):
    torch.manual_seed(seed)
    images = torch.randint(grey_levels, (2, 3, height, width)) / 255
    masks = torch.randn(2, 3, height, width).softmax(1)
    normalised = (images - 0.45) / torch.tensor([0.229, 0.224, 0.3])[:, None, None]
    expected = literal_pamr(masks[1].numpy(), images[1].double().numpy())
    np.testing.assert_allclose(pamr(masks, normalised)[1], expected, atol=1e-4)


@examples
@given(seeds)
def test_pseudo_masks_and_their_loss_are_their_formulas(seed):
    torch.manual_seed(seed)
    logits, images = 4 * torch.randn(3, 5, 4, 6), torch.rand(3, 3, 4, 6)
    labels, prediction = tagged(torch.rand(3, 5) < 0.4), whole(logits)

    def refine(maps):
        return pamr(maps, images, (1,), steps=1)

    masks, total = pseudo_masks(prediction, labels, refine), 0
    for row, refined in enumerate(refine(logits.softmax(1))):
        tags = {0, *labels.present[row].nonzero().flatten().tolist()}
        cutoffs = {c: max(0.2, (0.6 if c else 0.7) * refined[c].max()) for c in tags}
        found = {}
        for y, x in np.ndindex(4, 6):
            if len(claims := [c for c in tags if refined[c, y, x] > cutoffs[c]]) == 1:
                found[y, x] = claims[0]
            assert masks[row, y, x] == found.get((y, x), IGNORED)
        for (y, x), c in found.items() if set(found.values()) == tags else ():
            weight = sum(other != c for other in found.values()) / (1 + len(found))
            total -= weight * float(logits[row, :, y, x].log_softmax(0)[c]) / 24
    assert balanced_mask_loss(prediction, labels, masks) == pytest.approx(total / 3, abs=1e-5)


def test_padding_neither_claims_nor_dilutes():
    logits = torch.tensor([[2.0, 0, 0, 0], [0, 1, 1, 9]]).view(1, 2, 1, 4)
    padded = Prediction(logits, torch.tensor([1.0, 1, 1, 0]).view(1, 1, 1, 4))
    labels = tagged([[1, 1]])
    masks = pseudo_masks(padded, labels, lambda maps: maps)
    assert masks.flatten().tolist() == [0, 1, 1, IGNORED]
    expected = balanced_mask_loss(whole(logits[..., :3]), labels, masks[..., :3])
    assert balanced_mask_loss(padded, labels, masks) == pytest.approx(expected)


@pytest.mark.parametrize("upsample", [True, False])
def test_the_mask_loss_starts_late_and_pulls_the_mask_to_the_edge(upsample):
    images, logits = torch.zeros(1, 3, 16, 32), torch.zeros(1, 2, 8, 16)
    images[..., 16:] = 1
    logits[:, 1] = torch.where(torch.arange(16) >= 7, 3, -3)  # One column spills over the edge.
    logits.requires_grad_()
    loss, labels = PAMRMaskLoss(upsample=upsample), tagged([[1, 1]])
    assert loss(whole(logits, images=images, progress=0.19), labels) == 0
    loss(whole(logits, images=images, progress=0.2), labels).backward()
    assert (logits.grad[0, 1, :, 7] > 0).all() and (logits.grad[0, 1, :, 9:] < 0).all()


def test_the_gate_is_unbiased_in_training_and_a_fixed_mix_in_testing():
    torch.manual_seed(0)
    deep, shallow = torch.full((100_000,), 2.0), torch.full((100_000,), -1.0)
    gated = stochastic_gate(deep, shallow, 0.3, training=True)
    assert (gated == -1).float().mean() == pytest.approx(0.3, abs=0.01)
    assert gated.mean() == pytest.approx(2, abs=0.03)
    assert stochastic_gate(deep, shallow, 0.3, training=False)[0] == pytest.approx(1.1)


def test_global_cues_reach_every_place_and_carry_no_position():
    torch.manual_seed(0)
    injection = GlobalCueInjection(4, 8, dict(type="BN")).eval()
    shallow, deep = torch.randn(1, 4, 3, 3), torch.randn(1, 8, 3, 3)
    before = injection(shallow, deep)
    torch.testing.assert_close(injection(shallow, deep.flip(2, 3)), before)
    deep[..., 0, 0] += 10
    assert (injection(shallow, deep) != before).any(1).all()


def test_prediction_averages_views_drops_rejected_classes_and_cubes_the_background(tiny_host):
    model, sizes = MODELS.build(tiny_host("single_stage_voc").model), []

    def forward(images):
        sizes.append(images.shape[2])
        logits = torch.tensor([1.0, 0, -30]).view(1, 3, 1, 1).repeat(1, 1, 8, 8)
        logits[0, 1] = images[0, 0, 0, 0] + 1  # The views differ by their top left corner.
        logits[0, 2, 0, 0] = 2  # This would win its cell, but the class's score is far too low.
        return logits

    model._forward = forward
    images = torch.zeros(1, 3, 16, 16)
    images[..., 8:] = np.log(3)
    masks = model.encode_decode(images, [])[0].exp()
    assert sizes == [8, 8, 16, 16, 24, 24, 32, 32]
    assert masks[:2, -1, -1].tolist() == pytest.approx([0.375**3, 0.625])
    assert masks[2].max() < 1e-19
