"""The candidates that `fit` tries, as configs sized to the data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config

from mmseg_volumetric.apis import configs
from mmseg_volumetric.apis.scoring import LabelledImages
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.models.detail import DINOv2
from mmseg_volumetric.sizes import SizeTable

COLOUR, DINOV2 = "colour", "dinov2"
RESOLUTIONS = range(56, 4097)
# The colour model works at every pixel, and past this side it would need gigabytes.
MAX_COLOUR_RESOLUTION = 2048
# The schedule in a config is for this many images. It follows the square root of their number.
NOMINAL_IMAGES = 300
SCHEDULE_FACTORS = 0.5, 8.0
# A head can learn the sizes of few images by heart. With many, noise against that blurs its edges.
FEW_IMAGES, MANY_IMAGES = 40, 200
MOST_MIXING, MOST_DROPOUT = 0.6, 0.5


def candidate_configs(
    data: LabelledImages,
    model: str | None,
    backbone: str | None,
    resolution: int | None,
    cfg_options: Mapping[str, Any] | None,
) -> dict[str, Config]:
    """The config of `model`, or else of each candidate."""
    if model not in (None, COLOUR, DINOV2):
        raise InputError(f"--model must be {COLOUR} or {DINOV2}, not {model}.")
    if resolution is not None and resolution not in RESOLUTIONS:
        raise InputError(f"--resolution must be {RESOLUTIONS[0]} to {RESOLUTIONS[-1]} pixels.")
    names = [model] if model else [COLOUR, DINOV2]
    candidates = {name: _config(name, data.table) for name in names}
    if data.boxes:
        for config in candidates.values():
            config.model.box_loss = dict(type="BoxLoss")
    if cfg := candidates.get(COLOUR):
        reader = _reader(cfg)
        reader.resolution = min(max(resolution or 0, reader.resolution), MAX_COLOUR_RESOLUTION)
        if len(data.masks) == len(data.paths):
            # Smoothing mends the speckle of guessed masks, and would blunt what true ones teach.
            cfg.model.test_cfg.edge_weight = 0
    if cfg := candidates.get(DINOV2):
        _reader(cfg).resolution = resolution or _reader(cfg).resolution
        _set_backbone(cfg, backbone or cfg.model.backbone.name)
        _regularise(cfg.model, data)
    configs.merge_options(candidates[names[-1]], cfg_options)
    return candidates


def _config(name: str, table: SizeTable) -> Config:
    shipped = configs.load_config(configs.configs_root() / "_base_" / "fit" / f"{name}.py")
    cfg = Config(shipped.to_dict())
    cfg.model.decode_head.num_classes = len(table.classes)
    factor = np.clip((len(table) / NOMINAL_IMAGES) ** 0.5, *SCHEDULE_FACTORS)
    cfg.steps = {stage: round(steps * float(factor)) for stage, steps in cfg.steps.items()}
    return cfg


def _regularise(model: Any, data: LabelledImages) -> None:
    if not data.sized:  # Masks and boxes already say where things are.
        model.size_losses = [loss for loss in model.size_losses if loss.type != "CompactnessLoss"]
        return

    def by_images(few: float, many: float) -> float:
        return round(float(np.interp(len(data.paths), (FEW_IMAGES, MANY_IMAGES), (few, many))), 2)

    head = model.decode_head
    head.mixing = by_images(MOST_MIXING, 0)
    head.dropout_ratio = by_images(MOST_DROPOUT, head.dropout_ratio)


def _reader(cfg: Config) -> Any:
    return cfg.test_dataloader.dataset.pipeline[0]


def _set_backbone(cfg: Config, name: str) -> None:
    text = configs.config_path(name) if Path(name).expanduser().is_dir() else configs.Text(name)
    backbone = DINOv2(text)
    cfg.model.backbone.update(name=text, checksum=backbone.checksum)
    kept = min(cfg.model.neck.projection[1], backbone.channels)
    cfg.model.neck.projection = (backbone.channels, kept)
    cfg.model.decode_head.in_channels = kept
