"""The shipped configs, cut down to suit the generated `objects`."""

import pytest

from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.apis.data import nodes
from mmseg_volumetric.methods.stages import drop_validation

TINY_RESNET = dict(depth=18, stem_channels=8, base_channels=8, init_cfg=None, num_stages=1)
TINY_RESNET |= dict(strides=(1,), dilations=(1,), out_indices=(0,), frozen_stages=-1)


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
