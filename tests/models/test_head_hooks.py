"""Every kind of stock head, at a few channels, against its stock segmentor."""

import subprocess
import sys
from copy import deepcopy
from importlib.util import find_spec

import pytest
import torch
from mmengine import Config, ConfigDict, init_default_scope
from mmengine.structures import BaseDataElement, PixelData

from mmseg_volumetric.apis.conversion import stock_configs
from mmseg_volumetric.apis.data import set_class_count
from mmseg_volumetric.models import HeadOutput, class_logits
from mmseg_volumetric.models.head_hooks import class_map, run_head

SIDE = 64
LOSSES = [
    dict(type=f"{name}Loss") for name in ("SizeDivergence", "ColourSmoothness", "FeatureSmoothness")
]
BACKBONE = dict(type="ResNet", depth=18, stem_channels=4, base_channels=4, zero_init_residual=False)
CE = dict(type="CrossEntropyLoss")
OHEM = dict(type="OhemCrossEntropy", min_kept=100)


def head(kind, **options):
    defaults = dict(in_channels=32, in_index=3, channels=8, num_classes=3, dropout_ratio=0)
    return dict(defaults, type=kind, norm_cfg=dict(type="BN")) | options


def model(decode_head, backbone=BACKBONE, **options):
    kind = "CascadeEncoderDecoder" if isinstance(decode_head, list) else "EncoderDecoder"
    if isinstance(decode_head, list):
        options["num_stages"] = len(decode_head)
    return dict(type=kind, backbone=backbone, decode_head=decode_head, **options)


def stock(name):
    init_default_scope("mmseg")
    return Config.fromfile(stock_configs()[name], import_custom_modules=False)


def knet():
    update = stock("knet/knet-s3_r50-d8_fcn_8xb2-adamw-80k_ade20k-512x512").model.decode_head
    update = update.kernel_update_head[0]
    update.update(num_classes=3, in_channels=8, out_channels=8, feedforward_channels=8, num_heads=2)
    update.kernel_updator_cfg.update(in_channels=8, feat_channels=8, out_channels=8)
    stages = dict(kernel_generate_head=head("FCNHead"), kernel_update_head=[update] * 2)
    return model(dict(type="IterativeDecodeHead", num_stages=2, **stages))


def queries(name):
    if not find_spec("mmdet"):
        pytest.skip("query heads need mmdet")
    cfg = stock(name)
    set_class_count(cfg, 3, None)
    cfg.model.decode_head.update(in_channels=[4, 8, 16, 32], num_queries=5)
    cfg.model.decode_head.transformer_decoder.num_layers = 3
    return model(cfg.model.decode_head)


MODELS = {
    "ocrnet": lambda: model([head("FCNHead"), head("OCRHead", ocr_channels=4)]),
    "pointrend": lambda: model(
        [
            head("FCNHead", in_channels=[4, 32], in_index=[0, 3], input_transform="resize_concat"),
            head("PointHead", in_channels=[4], in_index=[0], norm_cfg=None),
        ],
        train_cfg=dict(num_points=64, oversample_ratio=3, importance_sample_ratio=0.75),
    ),
    "danet": lambda: model(head("DAHead", pam_channels=4)),
    "encnet": lambda: model(head("EncHead", in_channels=[16, 32], in_index=[2, 3], num_codes=4)),
    "knet": knet,
    "pidnet": lambda: model(
        dict(
            type="PIDHead",
            in_channels=16,
            channels=8,
            num_classes=3,
            dropout_ratio=0,
            loss_decode=[CE, OHEM, dict(type="BoundaryLoss"), OHEM],
        ),
        dict(type="PIDNet", channels=4, ppm_channels=4),
    ),
    "ddrnet": lambda: model(
        head("DDRHead", in_channels=16, in_index=-1, loss_decode=[OHEM, OHEM]),
        dict(type="DDRNet", channels=4, ppm_channels=4),
    ),
    "stdc": lambda: model(head("FCNHead"), auxiliary_head=head("STDCHead", num_classes=2)),
    "binary": lambda: model(
        head("FCNHead", num_classes=2, out_channels=1, loss_decode=dict(CE, use_sigmoid=True))
    ),
    "maskformer": lambda: queries("maskformer/maskformer_r50-d32_8xb2-160k_ade20k-512x512"),
    "mask2former": lambda: queries("mask2former/mask2former_r50_8xb2-160k_ade20k-512x512"),
}
BOUNDARY_PARTS = {"pidnet": "decode_head.d_", "stdc": "auxiliary_head"}


def build(config, volumetric=True, **options):
    from mmseg.registry import MODELS

    init_default_scope("mmseg")
    config = ConfigDict(deepcopy(config))
    if volumetric:
        config.update(dict(type=f"Volumetric{config.type}", size_losses=LOSSES) | options)
    torch.manual_seed(0)
    return MODELS.build(config)


def batch(kinds, classes=3):
    from mmseg.structures import SegDataSample

    samples = []
    for kind in kinds:
        sample = SegDataSample(metainfo=dict(img_shape=(SIDE, SIDE)))
        sizes = torch.tensor([0.7, 0.3, 0.0][:classes])
        if kind == "mask":
            mask = (torch.arange(SIDE) * classes // SIDE).expand(1, SIDE, SIDE)
            sample.gt_sem_seg = PixelData(data=mask)
            sample.gt_edge_map = PixelData(data=(mask != mask.roll(1, 2)).long())
        elif kind == "sizes":
            labels = dict(lower=sizes, upper=sizes, target=sizes)
        else:
            labels = dict(lower=0 * sizes, upper=sizes.ceil(), target=sizes * torch.nan)
        if kind != "mask":
            sample.gt_sizes = BaseDataElement(**labels, present=sizes > 0)
        samples.append(sample)
    images = torch.randn(len(kinds), 3, SIDE, SIDE, generator=torch.Generator().manual_seed(1))
    return images, samples


@pytest.mark.parametrize("name", MODELS)
def test_every_weight_is_in_the_graph_whatever_the_batch_holds(name):
    network = build(MODELS[name]())
    for kinds in (["sizes"] * 2, ["tags"] * 2, ["mask"] * 2, ["tags", "mask", "sizes"]):
        network.zero_grad()
        with torch.autocast("cpu", enabled=len(kinds) == 3):
            losses = network.loss(*batch(kinds, network.num_classes))
        network.parse_losses(losses)[0].backward()
        weights = {key: value for key, value in network.named_parameters() if value.requires_grad}
        assert not [key for key, weight in weights.items() if weight.grad is None]
        assert all(weight.grad.isfinite().all() for weight in weights.values())
        if "sizes" in kinds:
            idle = () if "mask" in kinds else BOUNDARY_PARTS.get(name, ())
            outputs = ("seg.weight", "se_layer.weight", "fc_mask.weight", "cls_embed.weight")
            for key in filter(lambda key: key.endswith(outputs), weights):
                unused = key.startswith(idle)
                assert bool(weights[key].grad.any()) != unused, key


@pytest.mark.parametrize("name", MODELS)
def test_masks_give_the_stock_weights_and_losses(name):
    config = MODELS[name]()
    ours, theirs = build(config), build(config, volumetric=False)
    theirs.load_state_dict(ours.state_dict(), strict=True)
    found = []
    for network in (ours, theirs):
        torch.manual_seed(2)
        found.append(network.loss(*batch(["mask"] * 2, network.num_classes)))
    torch.testing.assert_close({key: found[0][key] for key in found[1]}, found[1])
    totals = [ours.parse_losses(losses)[0] for losses in found]
    torch.testing.assert_close(*totals)


@pytest.mark.parametrize("name", ["danet", "encnet", "knet", "pidnet", "ddrnet", "maskformer"])
def test_sizes_act_on_the_map_that_predicts(name):
    network = build(MODELS[name]()).eval()
    images, _ = batch(["sizes"] * 2)
    # These two switch between one output and several.
    network.backbone.training = network.decode_head.training = name != "maskformer"
    logits = run_head(network.decode_head, network.extract_feat(images)).logits
    shape = logits.shape[2:]
    predicted = network.eval().encode_decode(images, [dict(img_shape=shape)] * 2)
    torch.testing.assert_close(logits.exp() if name == "maskformer" else logits, predicted)


def test_a_mask_in_a_mixed_batch_meets_its_own_outputs():
    network = build(MODELS["danet"]()).eval()
    images, samples = batch(["sizes", "mask", "tags"])
    together = network.parse_losses(network.loss(images, samples))[0]
    apart = [network.loss(image[None], [one]) for image, one in zip(images, samples, strict=True)]
    torch.testing.assert_close(together, sum(network.parse_losses(one)[0] for one in apart) / 3)


def test_point_rend_sees_sizes_on_an_even_grid():
    network = build(MODELS["pointrend"]())
    point_head, coarse = network.decode_head[1], torch.randn(1, 3, 4, 16)
    point_head.forward = lambda fine, coarse_points: coarse_points
    output = run_head(point_head, [torch.zeros(1, 4, 4, 16)], coarse, network.train_cfg)
    torch.testing.assert_close(output.logits, coarse)


def test_a_binary_head_is_measured_at_its_threshold():
    binary = build(MODELS["binary"]()).decode_head
    logits = torch.linspace(-2, 2, 64).view(1, 1, 8, 8)
    predicted = logits[:, 0].sigmoid() > binary.threshold
    assert torch.equal(class_map(binary, logits).argmax(1).bool(), predicted)


def test_a_users_hook_keeps_unsupervised_outputs_in_the_graph():
    from mmseg.models import FCNHead

    class DepthAndClassHead(FCNHead):
        def __init__(self, **options):
            super().__init__(**options)
            self.depth = torch.nn.Conv2d(32, 1, 1)

        def forward(self, features):
            return dict(classes=super().forward(features), depth=self.depth(features[3]))

        def loss_by_feat(self, raw, samples):
            return super().loss_by_feat(raw["classes"], samples)

    @class_logits.register(DepthAndClassHead)
    def hook(head, features):
        raw = head(features)
        return HeadOutput(raw["classes"], raw)

    network = build(model(head(DepthAndClassHead)))
    losses = network.loss(*batch(["mask", "sizes"]))
    network.parse_losses(losses)[0].backward()
    assert losses["decode.loss_ce"] > 0 and losses["decode.loss_size"] > 0
    assert network.decode_head.depth.weight.grad is not None


def test_feature_losses_see_a_bounded_map():
    network = build(model(head("FCNHead", in_channels=4, in_index=0)), max_feature_cells=20)
    seen = []
    network.supervision.register_forward_pre_hook(lambda _, args: seen.append(args[0]))
    network.loss(*batch(["sizes"] * 2))
    assert seen[0].logits.shape[2:] == (16, 16) and seen[0].features.shape[2:] == (4, 4)


def test_ranks_with_and_without_masks_step_together():
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command += ["--local-addr=127.0.0.1", __file__]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    for name, make in MODELS.items():
        if "former" in name and not find_spec("mmdet"):
            continue
        network = build(make())
        wrapped = torch.nn.parallel.DistributedDataParallel(network)
        # DDP reports an unused weight in the step after the one that left it out.
        for kinds in (["mask", "sizes"], ["tags", "mask"], ["sizes", "tags"], ["mask", "mask"]):
            mine = [kinds[torch.distributed.get_rank()]] * 2
            losses = wrapped(*batch(mine, network.num_classes), mode="loss")
            network.parse_losses(losses)[0].backward()
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
