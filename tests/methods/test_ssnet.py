import shutil
from math import log

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmseg.registry import MODELS
from torch.nn import functional as F

from mmseg_volumetric import Data, InputError, train
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.saliency import mean_logit_tag_loss, saliency_loss
from mmseg_volumetric.images import read_mask
from mmseg_volumetric.methods.ssnet.head import SSNetHead
from mmseg_volumetric.methods.ssnet.segmentor import SSNet

# The costs of a pixel that is not salient and of one that is, from H_0 and S.
PIXEL_COSTS = dict(
    linear=lambda background, salient: (1 - background, 1 - salient),
    log=lambda background, salient: (-log(background), -log(salient)),
    bce=lambda background, salient: (-log(1 - salient), -log(salient)),
)


@pytest.fixture
def run(tiny_host, objects, tmp_path):
    cfg = tiny_host("ssnet_voc", steps=4)
    return lambda **options: train(cfg, objects, Data(masks=tmp_path / "truth"), **options)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.sampled_from(list(PIXEL_COSTS)), st.integers(1, 3))
def test_the_saliency_loss_is_its_formula_at_every_pixel(seed, form, stride):
    torch.manual_seed(seed)
    maps, scores = torch.randn(1, 4, 2, 3).softmax(1), torch.rand(1, 3)
    masks = torch.tensor([0, 1, 255])[torch.randint(3, (1, 1, 2 * stride, 3 * stride))]
    costs = []
    for (y, x), truth in np.ndenumerate(masks[0, 0].numpy()):
        if truth != 255:
            cell = maps[0, :, y // stride, x // stride]
            costs.append(PIXEL_COSTS[form](float(cell[0]), float(cell[1:] @ scores[0]))[truth])
    assert saliency_loss(maps, scores, masks, form) == pytest.approx(np.mean(costs), abs=1e-3)


def test_the_tag_loss_leaves_out_background_padding_and_unknown_tags():
    logits = torch.tensor([[5.0, 5, 9], [1, 3, 9], [-2, 0, 9], [7, 7, 9]]).view(1, 4, 1, 3)
    prediction = Prediction(logits, torch.tensor([1.0, 1, 0]).view(1, 1, 1, 3))
    upper, present = torch.tensor([[1.0, 1, 0, 1]]), torch.tensor([[True, True, False, False]])
    labels = SizeLabels(0 * upper, upper, upper * torch.nan, present)
    expected = F.softplus(torch.tensor([-2.0, -1.0])).mean()
    assert mean_logit_tag_loss(prediction, labels) == pytest.approx(expected)


def test_the_deconvolutions_start_as_bilinear_interpolation():
    head = SSNetHead((2, 2, 2), in_index=(0, 1, 2), num_classes=3)
    maps = torch.randn(1, 3, 4, 5)
    for layer, factor in ((head.upsample_coarse, 2), (head.upsample_final, 8)):
        expected = F.interpolate(maps, scale_factor=factor, mode="bilinear")
        inner = (..., slice(factor, -factor), slice(factor, -factor))
        torch.testing.assert_close(layer(maps)[inner], expected[inner])


def test_batches_hold_both_data_sets_and_a_resume_keeps_their_order(run, tmp_path, monkeypatch):
    batches, loss = [], SSNet.loss

    def record(model, inputs, samples):
        batches.append([sample.img_path for sample in samples])
        assert ["gt_sizes" in sample for sample in samples] == [True] * 4 + [False] * 4
        return loss(model, inputs, samples)

    monkeypatch.setattr(SSNet, "loss", record)
    options = {"default_hooks.checkpoint.interval": 3}
    run(cfg_options=options)
    # Image 1 is tagged red alone, and image 0 has no tag.
    assert read_mask(tmp_path / "run/pseudo/masks/1.png", 3).max() < 2
    assert not read_mask(tmp_path / "run/pseudo/masks/0.png", 3).any()
    for stage in ("pseudo", "score"):
        shutil.rmtree(tmp_path / "run" / stage)
    for name in ("finished.json", "iter_4.pth"):
        (tmp_path / "run/train" / name).unlink()
    (tmp_path / "run/train/last_checkpoint").write_text(str(tmp_path / "run/train/iter_3.pth"))
    run(cfg_options=options, resume=True)
    assert batches[4:] == batches[3:4]


def test_missing_saliency_data_is_reported_before_anything_is_written(run, saliency, tmp_path):
    with pytest.raises(InputError, match=r"nowhere/images does not exist.*saliency_root=FOLDER"):
        run(cfg_options={"saliency_root": str(tmp_path / "nowhere")})
    (saliency / "masks/3.png").write_text("not a picture")
    with pytest.raises(InputError, match=r"masks/3\.png"):
        run()
    assert not (tmp_path / "run").exists()


def test_a_faulty_config_is_named(tiny_host, objects):
    cfg = tiny_host("ssnet_voc")
    del cfg.default_hooks.saliency
    with pytest.raises(InputError, match="needs a SaliencyHook"):
        train(cfg, objects)
    with pytest.raises(InputError, match="use linear, log or bce"):
        MODELS.build(dict(cfg.model, saliency_form="square"))
