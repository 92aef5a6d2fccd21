"""Generated objects on a plain ground, and the one-stage hosts cut down to suit them."""

import shutil

import numpy as np
import pytest
from PIL import Image

from mmseg_volumetric import Data
from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.apis.data import nodes

CLASSES = ("background", "red", "blue")
COLOURS = np.array([[120, 130, 110], [240, 30, 30], [20, 40, 240]], np.uint8)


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
def saliency(objects, tmp_path):
    """The same images as a saliency data set, in which every block is salient."""
    root = tmp_path / "saliency"
    (root / "masks").mkdir(parents=True)
    shutil.copytree(objects.images, root / "images")
    for path in (tmp_path / "truth").iterdir():
        greys = np.array([3, 200, 255], np.uint8)[np.array(Image.open(path))]
        Image.fromarray(greys).save(root / "masks" / path.name)
    return root


@pytest.fixture
def tiny_host(tiny_config, saliency, tmp_path):
    """Loads a full-size config of SSNet-1 or Single-Stage with a tiny network and small images."""

    def load(name, steps=2):
        cfg = load_config(name)
        cfg.update(work_dir=str(tmp_path / "run"), saliency_root=str(saliency))
        backbone, head = cfg.model.backbone, cfg.model.decode_head
        backbone.update(depth=18, stem_channels=4, base_channels=4, init_cfg=None, norm_eval=False)
        backbone.update(frozen_stages=-1, norm_cfg=dict(requires_grad=True))
        head.update(in_channels=[width // 64 for width in head.in_channels], num_classes=3)
        cfg.optim_wrapper.optimizer = dict(type="Adam", lr=0.01)
        smaller = dict(max_iters=steps, size=(32, 48), scale=(48, 32), crop_size=(32, 48))
        smaller |= dict(num_workers=0, channels=16)
        for node in nodes(list(cfg.values())):
            node.update({key: value for key, value in smaller.items() if key in node})
            if node.get("batch_size", 1) > 1:
                node["batch_size"] = 4
        return cfg

    return load
