from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mmengine import Config

from mmseg_volumetric import train
from mmseg_volumetric.functional import boundaries
from mmseg_volumetric.functional.boundaries import BACKGROUND, BOUNDARY, OBJECT, UNKNOWN
from mmseg_volumetric.functional.random_walk import random_walk
from mmseg_volumetric.images import read_mask
from mmseg_volumetric.methods.bes.benet import ResNetWithStem
from mmseg_volumetric.methods.stages import read_results


def literal_walk(scores, boundary, radius, beta, steps):
    pixels = list(product(*map(range, boundary.shape)))
    strength, affinity = boundary.tolist(), torch.eye(len(pixels), dtype=torch.float64)
    for (i, (py, px)), (j, (qy, qx)) in product(enumerate(pixels), repeat=2):
        length = abs(complex(qy - py, qx - px))
        if 0 < length < radius:
            box = product(range(min(py, qy), max(py, qy) + 1), range(min(px, qx), max(px, qx) + 1))
            affinity[i, j] = 1 - max(
                strength[y][x]
                for y, x in box
                if abs((qy - py) * (x - px) - (qx - px) * (y - py)) / length < 1
            )
    transition = affinity**beta / (affinity**beta).sum(0)
    start = (scores * (1 - boundary)).flatten(1).double()
    return (start @ transition.matrix_power(steps)).view(scores.shape).float()


@settings(max_examples=20, deadline=None)
@given(*(st.integers(1, n) for n in (99, 7, 7, 5, 8)), st.sampled_from([1, 3, 256]))
def test_the_walk_is_the_dense_matrix_power(seed, height, width, radius, beta, steps):
    torch.manual_seed(seed)
    scores, boundary = torch.rand(2, height, width), torch.rand(height, width) ** 3
    expected = literal_walk(scores, boundary, radius, beta, steps)
    found = random_walk(scores, boundary, radius, beta, steps)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-6)


def test_a_boundary_stops_the_walk():
    scores, boundary = torch.zeros(1, 6, 9), torch.zeros(6, 9)
    scores[0, 0, 0], boundary[:, 4] = 1, 1
    spread = random_walk(scores, boundary)[0]
    assert spread[:, :4].min() > 0.01 and not spread[:, 4:].any()


def literal_label(window):
    counts = Counter(window)
    back = Fraction(counts[0], len(window))
    first, second = sorted((Fraction(counts[c], len(window)) for c in (1, 2, 3)), reverse=True)[:2]
    if min(back, first) > Fraction(3, 10) and abs(back - first) < Fraction(1, 10):
        return BOUNDARY
    if second > Fraction(3, 10) and first - second < Fraction(1, 10):
        return BOUNDARY
    if back > Fraction(6, 10) and back - first >= Fraction(2, 10):
        return BACKGROUND
    return OBJECT if first > Fraction(6, 10) and first - back >= Fraction(2, 10) else UNKNOWN


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from([0, 1, 2, 3, UNKNOWN]), min_size=6, max_size=6))
@example([1, 0, 1, 1, 0, 2])  # Two shares differ by exactly a tenth.
def test_boundary_labels_follow_their_rules(blocks):
    mask = torch.tensor(blocks).view(2, 3).repeat_interleave(9, 0).repeat_interleave(7, 1)
    expected = [
        literal_label(mask[max(0, y - 6) : y + 7, max(0, x - 6) : x + 7].flatten().tolist())
        for y, x in product(*map(range, mask.shape))
    ]
    assert boundaries.boundary_labels(mask).flatten().tolist() == expected


def test_background_needs_both_masks():
    strict, lenient = torch.tensor([[0, 0, 2, 2], [0, 1, 0, 1]])
    assert boundaries.confident_labels(strict, lenient).tolist() == [0, UNKNOWN, 2, 2]


def test_the_boundary_loss_follows_its_formula():
    chance = torch.tensor([0.3, 0.6, 0.2, 0.7, 0.9])
    logits = chance.logit().requires_grad_()
    loss = boundaries.boundary_loss(
        logits, torch.tensor([BOUNDARY, BOUNDARY, OBJECT, BACKGROUND, UNKNOWN])
    )
    across = -(chance[:2].sqrt() * chance[:2].log()).sum() / 3
    assert loss.item() == pytest.approx(across - (1 - chance[2:4]).log().sum() / 4)
    loss.backward()
    assert logits.grad[0] == pytest.approx(-(0.3**0.5) * 0.7 / 3) and logits.grad[4] == 0


def test_the_stem_comes_first():
    network = ResNetWithStem(depth=18, stem_channels=4, base_channels=8)
    stem, first, *deeper = network(torch.randn(2, 3, 32, 32))
    assert stem.shape == (2, 4, 8, 8) and len(deeper) == 3
    assert torch.equal(network.layer1(stem), first)


def test_bes_finds_the_objects_and_keeps_hooks_to_its_classifier(shrink, objects, tmp_path):
    cfg, run = shrink("bes_oqvl_voc", steps=40), tmp_path / "run"
    cfg.custom_hooks.append(dict(type="EmptyCacheHook"))
    cfg.stages[1].update(crf_scale=0.5, backgrounds=(0.4, 0.3))
    cfg.stages[3].walk = dict(steps=4)  # 256 would level a grid this small.
    train(cfg, objects)
    assert read_results(run)["score"]["mIoU"] > 60
    assert (run / "boundaries/classes.txt").read_text() == "background\nobject\nboundary\n"
    labels = read_mask(run / "boundaries/masks/5.png", 3)
    assert labels[14, [5, 40]].tolist() == [OBJECT, BACKGROUND] and BOUNDARY in labels[14, 17:23]
    for stage, has_hook in (("classifier", True), ("benet", False)):
        hooks = Config.fromfile(next((run / stage).glob("*.py"))).custom_hooks
        assert (dict(type="EmptyCacheHook") in hooks) == has_hook
