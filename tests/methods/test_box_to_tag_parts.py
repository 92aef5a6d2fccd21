import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine import init_default_scope
from mmseg.registry import MODELS
from torch import nn

from mmseg_volumetric import InputError
from mmseg_volumetric.functional import box_losses
from mmseg_volumetric.images import VOID
from mmseg_volumetric.methods.box_to_tag.crops import CropLayout
from mmseg_volumetric.methods.box_to_tag.dataset import PixelBox, is_clean
from mmseg_volumetric.methods.box_to_tag.decoders import BoxUNetDecoder
from mmseg_volumetric.methods.box_to_tag.loss import RegularisedBoxLoss
from mmseg_volumetric.methods.box_to_tag.merging import merge_boxes
from mmseg_volumetric.methods.box_to_tag.mobilenet import HubMobileNetV2, timm_name
from mmseg_volumetric.methods.box_to_tag.scoring import f_beta

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 1000)
LAYOUT = CropLayout(size=12, margin=2, grid=12)


def random(seed, *shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


@st.composite
def boxes(draw, side=8):
    spans = st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True).map(sorted)
    (left, right), (top, bottom) = draw(spans), draw(spans)
    return PixelBox(draw(st.integers(1, 3)), left, top, right, bottom)


@quick
@given(seeds, st.floats(0.05, 1))
def test_the_sparse_crf_is_the_mean_over_neighbours(seed, sigma):
    x, colours = random(seed, 1, 1, 3, 4), random(seed + 1, 1, 1, 3, 3, 4)

    def mean_cost(down, right):
        costs = []
        for p in np.ndindex(3 - down, 4 - right):
            q = p[0] + down, p[1] + right
            distance = (colours[0, 0, :, *p] - colours[0, 0, :, *q]).square().sum()
            costs.append(math.exp(-distance / 2 / sigma**2) * abs(x[0, 0, *p] - x[0, 0, *q]))
        return np.mean(costs)

    expected = (mean_cost(0, 1) + mean_cost(1, 0)) / 2
    assert box_losses.sparse_crf(x, colours, sigma).item() == pytest.approx(expected, abs=1e-6)


@quick
@given(seeds, st.booleans())
def test_a_net_has_the_loss_that_it_would_have_alone(seed, tight):
    x, colours = random(seed, 2, 3, 12, 12) ** 3, random(seed + 1, 2, 3, 3, 12, 12) / 5
    absent, loss = random(seed, 2, 3) < 0.5, RegularisedBoxLoss(tight=tight)

    def terms(nets):
        positive = loss.on_positives(x[:, nets], colours[:, nets], LAYOUT, 1)
        return positive | loss.on_negatives(x[:, nets], absent[:, nets])

    together = {name: values[1:2] for name, values in terms(slice(None)).items()}
    torch.testing.assert_close(together, terms(slice(1, 2)))


def test_the_terms_on_known_masks():
    empty, flat = torch.zeros(1, 1, 12, 12), torch.zeros(1, 1, 3, 12, 12)
    half = empty.clone()
    half[..., 2:10, 2:6] = 1

    def terms(x, tight):
        values = RegularisedBoxLoss(tight=tight).on_positives(x, flat, LAYOUT, 1)
        return {name: value.item() for name, value in values.items()}

    assert terms(empty, False) == pytest.approx(
        dict(crf=0, volume=0.25, min_volume=5 * 0.3**2, border=0, centre=1)
    )
    assert terms(empty + 1, True) == dict(crf=0, volume=0.25, min_volume=0, border=1, tight=0)
    assert terms(half, True) == pytest.approx(
        dict(crf=100 * 24 / 264, volume=0, min_volume=0, border=0, tight=0.5)
    )
    crops = torch.cat([empty + 1, empty + 0.5])
    assert box_losses.negative_volume(crops, torch.tensor([[False], [True]])) == 0.25
    assert box_losses.negative_volume(crops, torch.tensor([[False], [False]])) == 0


def test_annealing_widens_sigma_at_a_low_weight():
    loss = RegularisedBoxLoss(annealing=0.2)
    schedule = [loss.crf_settings(progress) for progress in (0, 0.1, 0.2, 1)]
    assert np.allclose(schedule, [(1, 0.05), (1, 0.1), (100, 0.15), (100, 0.15)])


@quick
@given(*[st.integers(1, 100)] * 3)
def test_f_beta_weighs_precision_and_recall(hits, extra, missed):
    precision, recall = hits / (hits + extra), hits / (hits + missed)
    expected = 1.3 * precision * recall / (0.3 * precision + recall)
    assert f_beta(hits, hits + extra, hits + missed) == pytest.approx(expected)


def test_clean_boxes():
    box = PixelBox(1, 0, 0, 40, 32)
    assert is_clean(box, [box, PixelBox(1, 5, 5, 50, 50), PixelBox(2, 40, 0, 90, 32)], 32)
    assert not is_clean(box, [box, PixelBox(2, 39, 31, 90, 90)], 32)
    assert not is_clean(box, [box], 33)
    assert not is_clean(box._replace(crowd=True), [], 32)


@quick
@given(st.lists(boxes(), max_size=5), seeds, st.sampled_from(["overlap-void", "overlap-back-void"]))
def test_merging_follows_the_rule_at_every_pixel(drawn, seed, rule):
    objects = [random(seed + i, *box.shape).numpy() < 0.7 for i, box in enumerate(drawn)]
    mask = merge_boxes((8, 8), drawn, objects, rule, background=4)
    for y, x in np.ndindex(8, 8):
        pixel = PixelBox(0, x, y, x + 1, y + 1)
        over = [pair for pair in zip(drawn, objects, strict=True) if pair[0].overlaps(pixel)]
        claims = {box.label for box, pixels in over if pixels[y - box.top, x - box.left]}
        unclaimed = VOID if over and rule == "overlap-back-void" else 4
        assert mask[y, x] == (VOID if len(claims) > 1 else next(iter(claims), unclaimed))


@quick
@given(boxes(), seeds)
def test_a_crop_pastes_back_onto_its_pixels(box, seed):
    pixels, layout = random(seed, 8, 8).numpy() < 0.5, CropLayout(size=80, margin=8, grid=80)
    image = np.repeat(255 * pixels.astype(np.uint8)[..., None], 3, 2)
    (crop,) = layout.cut(image, [box])
    assert np.array_equal(layout.paste(crop[0], box), pixels[box.window])


def test_a_margin_must_fit_the_grid():
    with pytest.raises(InputError, match="whole number"):
        CropLayout(size=128, margin=10, grid=32)


def test_the_batched_decoder_is_a_plain_unet_for_each_class():
    torch.manual_seed(0)
    decoder = BoxUNetDecoder(3, in_channels=(2, 5), channels=(6, 4))
    levels = [torch.randn(4, 3, 2, 4, 4), torch.randn(4, 3, 5, 2, 2)]
    norms = [nn.BatchNorm2d(6), nn.BatchNorm2d(4)]

    def plain(fine, coarse):
        def step(index, maps):
            weight = decoder.steps[index].weight[2]
            return norms[index](nn.functional.conv_transpose2d(maps, weight, stride=2)).relu()

        maps = step(1, torch.cat([step(0, coarse), fine], 1))
        return nn.functional.conv2d(maps, decoder.weight[2:], padding=1)

    own = [maps[:, 2] for maps in levels]
    torch.testing.assert_close(decoder(levels, slice(None))[:, 2:], plain(*own))
    nn.ModuleList([decoder, *norms]).eval()
    chosen = decoder([maps[:, None] for maps in own], torch.tensor([2]))
    torch.testing.assert_close(chosen, plain(*own))


def test_every_mobilenet_tensor_has_its_own_name_in_timm():
    init_default_scope("mmseg")
    with torch.device("meta"):
        keys = list(MODELS.build(dict(type=HubMobileNetV2)).state_dict())
    assert len(set(map(timm_name, keys))) == len(keys)
    assert timm_name("conv1.bn.running_var") == "bn1.running_var"
    assert timm_name("layer1.0.conv.1.conv.weight") == "blocks.0.0.conv_pw.weight"
    assert timm_name("layer4.3.conv.2.bn.bias") == "blocks.3.3.bn3.bias"
