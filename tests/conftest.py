"""Small generated data and a tiny model, shared by the tests."""

import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")

_SECONDS = count(int(time.time()))


@pytest.fixture
def scenes(tmp_path) -> Path:
    """Twelve 40x32 images of sky over grass, with masks. Image n has 2n rows of sky."""
    root = tmp_path / "scenes"
    for folder in ("images", "masks"):
        (root / folder).mkdir(parents=True)
    rows = ["image,sky,grass"]
    for number in range(1, 13):
        mask = np.ones((32, 40), np.uint8)
        mask[: 2 * number] = 0
        colours = np.array([[90, 150, 250], [40, 160, 30]], np.uint8)
        Image.fromarray(colours[mask]).save(root / f"images/{number:02}.png")
        Image.fromarray(mask).save(root / f"masks/{number:02}.png")
        rows.append(f"{number:02}.png,{100 * number / 16}%,rest")
    (root / "sizes.csv").write_text("\n".join(rows) + "\n")
    (root / "classes.txt").write_text("sky\ngrass\n")
    return root


@pytest.fixture
def tiny_model() -> dict:
    """The config of a three-class segmentor with an auxiliary head, at output stride 4."""
    from mmengine import init_default_scope

    import mmseg_volumetric.plugin  # noqa: F401

    init_default_scope("mmseg")
    head = dict(
        type="FCNHead",
        in_channels=8,
        in_index=0,
        channels=8,
        num_convs=1,
        kernel_size=1,
        concat_input=False,
        dropout_ratio=0,
        num_classes=3,
        norm_cfg=dict(type="SyncBN"),
    )
    backbone = dict(type="ResNet", depth=18, stem_channels=8, base_channels=8, num_stages=1)
    return dict(
        type="VolumetricEncoderDecoder",
        size_losses=[dict(type="QuadraticVolumeLoss"), dict(type="NegativeLoss", loss_weight=0.1)],
        data_preprocessor=dict(
            type="SegDataPreProcessor", mean=[128] * 3, std=[64] * 3, size_divisor=8
        ),
        backbone=dict(backbone, strides=(1,), dilations=(1,), out_indices=(0,)),
        decode_head=head,
        auxiliary_head=dict(head),
        test_cfg=dict(mode="whole"),
    )


@pytest.fixture
def tiny_config(tiny_model, tmp_path, monkeypatch):
    """A shipped config with the tiny model and four iterations, which downloads nothing."""
    from mmengine.runner import runner

    from mmseg_volumetric.apis.configs import load_config

    # Describing the machine and formatting the config take longer than these runs do.
    monkeypatch.setattr(runner, "collect_env", dict)
    never = property(lambda _: False, lambda *_: None)
    monkeypatch.setattr("mmengine.Config._format_python_code", never, raising=False)
    # Runs are named by the second, and those with one name share their log and best score.
    clock = SimpleNamespace(**{**vars(time), "time": lambda: next(_SECONDS)})
    monkeypatch.setattr(runner, "time", clock)
    cfg = load_config("fcn_r18_qvl_folder")
    cfg.model = tiny_model
    cfg.work_dir = str(tmp_path / "run")
    cfg.train_cfg.update(max_iters=4, val_interval=100)
    cfg.default_hooks.checkpoint.interval = 2
    cfg.train_dataloader.batch_size = 4
    for loader in (cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
        next(step for step in loader.dataset.pipeline if step.type == "Resize").scale = (40, 32)
    return cfg


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory) -> Path:
    """A folder with a random DINOv2 of 32 channels."""
    import torch
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("dinov2")
    config = Dinov2WithRegistersConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, patch_size=14, image_size=56
    )
    Dinov2WithRegistersModel(config).save_pretrained(folder)
    return folder
