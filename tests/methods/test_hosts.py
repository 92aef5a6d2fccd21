"""What SSNet-1 and Single-Stage must both do."""

import pytest
import torch
from mmengine.dataset import pseudo_collate
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import DATASETS, MODELS

from mmseg_volumetric import Data, train
from mmseg_volumetric.apis.conversion import convert
from mmseg_volumetric.methods.ssnet.saliency_data import SALIENCY_FLAG, SaliencyDataset
from mmseg_volumetric.methods.stages import read_results

pytestmark = pytest.mark.parametrize("host", ["ssnet", "single_stage"])
SIZE_LOSSES = (
    *("QuadraticVolumeLoss", "OutsideQuadraticVolumeLoss", "NegativeLoss"),
    *("SizeDivergenceLoss", "ColourSmoothnessLoss", "FeatureSmoothnessLoss", "CompactnessLoss"),
)


@pytest.fixture
def parts(host, tiny_host, objects, saliency, monkeypatch):
    """Builds the host with some size losses, and a function that makes its training batch."""
    monkeypatch.setattr("mmseg_volumetric.models.segmentor.training_progress", lambda: 1.0)

    def build(size_losses):
        torch.manual_seed(0)
        cfg = convert(tiny_host(f"{host}_voc"), objects)
        model = revert_sync_batchnorm(MODELS.build(dict(cfg.model, size_losses=size_losses)))
        dataset = DATASETS.build(cfg.train_dataloader.dataset)
        items = [dataset[row] for row in range(4)]
        if host == "ssnet":
            items.append(SaliencyDataset(saliency, pipeline=dataset.pipeline.transforms)[3])
            items[-1]["data_samples"].set_metainfo({SALIENCY_FLAG: True})
        return model, model.data_preprocessor(pseudo_collate(items), training=True)

    return build


def test_each_size_loss_sends_gradient_into_the_host(parts):
    model, batch = parts([dict(type=kind, loss_name=f"loss_{kind}") for kind in SIZE_LOSSES])
    losses = model(**batch, mode="loss")
    ends = model.backbone.conv1.weight, model.decode_head.conv_seg.weight
    for kind in SIZE_LOSSES:
        gradients = torch.autograd.grad(losses[f"decode.loss_{kind}"], ends, retain_graph=True)
        assert all(gradient.norm() > 0 for gradient in gradients), kind


def test_the_plain_host_trains_every_weight_and_reads_only_tags(parts):
    model, batch = parts([])
    torch.manual_seed(0)
    total, _ = model.parse_losses(model(**batch, mode="loss"))
    total.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []
    for sample in batch["data_samples"][:4]:
        sizes = sample.gt_sizes
        sizes.lower, sizes.upper = 0 * sizes.lower, sizes.present.float()
        sizes.target = torch.where(sizes.present, torch.nan, 0)
    torch.manual_seed(0)
    assert model.parse_losses(model(**batch, mode="loss"))[0] == total


def test_prediction_needs_no_label_and_takes_any_size(parts):
    model, _ = parts([])
    with torch.no_grad():
        (sample,) = model.eval().predict(torch.randn(1, 3, 37, 53))
    assert sample.seg_logits.data.shape == (3, 37, 53)
    assert sample.seg_logits.data.isfinite().all()


def test_the_host_learns_to_segment_from_one_command(host, tiny_host, objects, tmp_path):
    cfg = tiny_host(f"{host}_qvl_voc", steps=80)
    cfg.model.test_cfg.update(scales=(1,), background_power=1)
    if host == "ssnet":
        cfg.stages[-1].truth = str(tmp_path / "truth")
    train(cfg, objects, Data(masks=tmp_path / "truth"))
    results = read_results(tmp_path / "run")
    # All background scores 25.
    assert results["train"]["mIoU"] > 50
    if host == "ssnet":
        assert results["score"]["mIoU"] > results["train"]["mIoU"]
