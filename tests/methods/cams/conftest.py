"""Generated objects on a plain ground, and the shipped configs cut down to suit them."""

import numpy as np
import pytest
from PIL import Image

from mmseg_volumetric import Data
from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.apis.data import nodes
from mmseg_volumetric.methods.stages import drop_validation

CLASSES = ("background", "red", "blue")
COLOURS = np.array([[120, 130, 110], [240, 30, 30], [20, 40, 240]], np.uint8)
TINY_RESNET = dict(depth=18, stem_channels=8, base_channels=8, init_cfg=None, num_stages=1)
TINY_RESNET |= dict(strides=(1,), dilations=(1,), out_indices=(0,), frozen_stages=-1)


@pytest.fixture
def objects(tmp_path) -> Data:
    """Eight 48x32 images with a red block, a blue one, both or neither, and their true masks."""
    rows = ["image," + ",".join(CLASSES)]
    for folder in ("images", "truth"):
        (tmp_path / folder).mkdir()
    for number in range(8):
        mask = np.zeros((32, 48), np.uint8)
        mask[4 : 20 + number, :20] = number % 2
        mask[12 - number : 28, 28:] = number & 2
        Image.fromarray(COLOURS[mask]).save(tmp_path / f"images/{number}.png")
        Image.fromarray(mask).save(tmp_path / f"truth/{number}.png")
        shares = [f"{100 * (mask == index).mean():.0f}%" for index in (1, 2)]
        rows.append(",".join([f"{number}.png", "rest", *shares]))
    (tmp_path / "sizes.csv").write_text("\n".join(rows) + "\n")
    return Data(tmp_path / "images", tmp_path / "sizes.csv")


@pytest.fixture
def shrink(tiny_config, tmp_path):
    """Loads a full-size config with tiny networks, small images and `steps` steps a stage."""

    def load(name, steps=2):
        cfg = load_config(name)
        drop_validation(cfg)
        cfg.work_dir = str(tmp_path / "run")
        cfg.model.backbone.update(TINY_RESNET)
        cfg.model.decode_head.update(in_channels=8, channels=8, num_classes=3, dropout_ratio=0)
        cfg.optim_wrapper.optimizer = dict(type="Adam", lr=0.01)
        cfg.train_dataloader.update(batch_size=4, num_workers=0)
        cfg.stages[-1].truth = str(tmp_path / "truth")
        smaller = dict(max_iters=steps, size=(32, 48), scale=(48, 32), crop_size=24, clusters=2)
        for node in nodes([cfg.train_cfg, cfg.train_dataloader, cfg.stages]):
            node.update({key: value for key, value in smaller.items() if key in node})
            if node.get("type") == "ResNetWithStem":
                node.update(TINY_RESNET)
            if node.get("type") == "BoundaryHead":
                node.update(in_channels=(8, 8), in_index=(0, 1))
        return cfg

    return load
