from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine.dataset import pseudo_collate
from mmseg.registry import DATASETS, MODELS
from mmseg.structures import SegDataSample
from torch.nn import functional as F

from mmseg_volumetric import InputError, ReadOptions, convert, train
from mmseg_volumetric.functional.cams import attention_pool, merge_cams, strongest
from mmseg_volumetric.methods.cams.classifier import multi_label_loss

SIZE_LOSSES = (
    *("QuadraticVolumeLoss", "OutsideQuadraticVolumeLoss", "NegativeLoss"),
    *("SizeDivergenceLoss", "ColourSmoothnessLoss", "FeatureSmoothnessLoss", "CompactnessLoss"),
)


def model_and_batch(cfg, objects):
    torch.manual_seed(0)
    cfg = convert(cfg, objects)
    model, dataset = MODELS.build(cfg.model), DATASETS.build(cfg.train_dataloader.dataset)
    batch = pseudo_collate([dataset[row] for row in range(4)])
    return model, model.data_preprocessor(batch, training=True)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 99), st.integers(1, 5), st.sampled_from([0, 0.001, 2]))
def test_pooling_follows_its_formula_and_leaves_out_padding(seed, width, attention):
    torch.manual_seed(seed)
    features = (5 * torch.rand(1, 3, 4, 5)).requires_grad_()
    area = (torch.arange(5) < width).float().expand(1, 1, 4, 5)
    pooled = attention_pool(features, area, attention)
    pooled.sum().backward()
    for channel in range(3):
        values = features[0, channel, :, :width].detach()
        weights = (attention * values).exp() / (attention * values).exp().sum()
        torch.testing.assert_close(pooled[0, channel], (weights * values).sum())
        torch.testing.assert_close(features.grad[0, channel], F.pad(weights, (0, 5 - width)))


def test_cams_are_cut_at_zero_before_the_sum_and_scaled_by_class():
    views = [torch.tensor([[[4.0, -9, 1]], [[-1, -1, -1]], [[0, 0.01, 0]]])]
    views.append(torch.tensor([[[4.0, 2, 0]], [[-2, -2, -2]], [[0, 0.01, 0]]]))
    cams = merge_cams(views, (1, 3))
    expected = torch.tensor([[[1, 0.25, 0.125]], [[0, 0, 0]], [[0, 1, 0]]])
    torch.testing.assert_close(cams, expected, atol=1e-3, rtol=0)
    assert strongest(cams, 0.15).tolist() == [[1, 3, 0]]


def test_an_unknown_tag_costs_nothing():
    logits = torch.tensor([[2.0, -1, 3]])
    present, known = torch.tensor([[[True, False, False]], [[True, True, False]]])
    expected = -(logits[0, 0].sigmoid().log() + (1 - logits[0, 1].sigmoid()).log()) / 3
    torch.testing.assert_close(multi_label_loss(logits, present, known), expected)


@pytest.mark.parametrize("host", ["sc_cam_voc", "bes_voc"])
def test_each_size_loss_sends_gradient_into_the_host(shrink, objects, host):
    cfg = shrink(host)
    cfg.model.size_losses = [dict(type=kind, loss_name=f"loss_{kind}") for kind in SIZE_LOSSES]
    model, batch = model_and_batch(cfg, objects)
    losses = model(**batch, mode="loss")
    weights = model.decode_head.conv_seg.weight, model.backbone.layer1[0].conv1.weight
    for kind in (*SIZE_LOSSES, "parent"):
        gradients = torch.autograd.grad(losses[f"decode.loss_{kind}"], weights, retain_graph=True)
        assert all(gradient.norm() > 1e-6 for gradient in gradients), kind


def test_prediction_needs_no_label(shrink, objects):
    model, batch = model_and_batch(shrink("bes_voc"), objects)
    bare = SegDataSample(metainfo=dict(img_shape=(32, 48), ori_shape=(32, 48)))
    logits = model.eval().predict(batch["inputs"][:1], [bare])[0].seg_logits.data
    assert logits.shape == (3, 32, 48) and logits[1].std() > 0
    torch.testing.assert_close(logits[0], torch.full((32, 48), 4.0))


def test_the_published_crop_keeps_tags_but_not_sizes(shrink, objects):
    _, batch = model_and_batch(shrink("sc_cam_crop_voc"), objects)
    sizes = batch["data_samples"][1].gt_sizes
    assert sizes.present.tolist() == [True, True, False] and sizes.target[1].isnan()


def test_labels_that_do_not_suit_cams_are_refused(shrink, objects, tmp_path):
    cfg = shrink("bes_voc")
    reordered = ReadOptions(classes=["red", "blue", "background"])
    with pytest.raises(InputError, match="first class is red"):
        train(cfg, replace(objects, table_options=reordered))
    cfg.train_dataloader.dataset.pipeline.insert(2, dict(type="RandomCrop", crop_size=16))
    with pytest.raises(InputError, match="use RandomCropWithTags"):
        train(cfg, objects)
    objects.sizes.write_text("".join(objects.sizes.read_text().splitlines(True)[:-2]))
    with pytest.raises(InputError, match="2 training images have no row"):
        train(cfg, replace(objects, masks=tmp_path / "truth"))
    assert not (tmp_path / "run").exists()


def test_a_missing_round_is_noticed_before_training(shrink, objects):
    cfg = shrink("sc_cam_voc")
    del cfg.stages[3]
    with pytest.raises(InputError, match="pseudo needs an earlier Stage named round_3"):
        train(cfg, objects)
