"""Choosing the validation data and its metrics."""

from copy import deepcopy
from dataclasses import replace

from mmengine import Config
from mmengine.logging import print_log

from mmseg_volumetric.apis import data as config_data
from mmseg_volumetric.apis.data import Data
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.methods.stages import drop_validation

# With no validation set, this many training images are scored.
TRAINING_SAMPLE = 200


def set_validation(cfg: Config, data: Data, validation: Data) -> None:
    if not cfg.get("val_dataloader"):
        if validation.paths:
            raise InputError("Validation data was given, but the config has no val_dataloader.")
        return
    # The config's validation set belongs to other images than the user's.
    sample_training = bool(data.images) and not validation.paths
    if sample_training and data.boxes:
        print_log("Boxes cannot score a segmenter. For a score, pass --val-masks.", "current")
        drop_validation(cfg)
        return
    if sample_training:
        validation = replace(data, masks=None) if data.sizes else data
        print_log(
            f"With no validation data, up to {TRAINING_SAMPLE} training images are scored. For "
            "a fair score, hold some back with --val-sizes or --val-masks.",
            "current",
        )
    validation = replace(
        validation,
        images=validation.images or data.images,
        table_options=data.table_options,
        mask_options=data.mask_options,
    )
    config_data.set_data(cfg.val_dataloader, validation)
    dataset = cfg.val_dataloader.dataset
    if sample_training:
        dataset.limit = TRAINING_SAMPLE
    if not validation.paths:
        if cfg.get("test_dataloader"):
            config_data.set_data(cfg.test_dataloader, validation)
        return
    if not (metrics := config_data.metrics_for(dataset)):
        raise InputError("The validation images need labels: give --val-sizes or --val-masks.")
    cfg.val_evaluator = metrics
    if cfg.get("test_dataloader"):
        cfg.test_dataloader, cfg.test_evaluator = deepcopy((cfg.val_dataloader, metrics))
    checkpoint = cfg.get("default_hooks", {}).get("checkpoint") or {}
    if checkpoint.get("save_best"):
        key, rule = ("mIoU", "greater") if dataset.get("masks") else ("size_error", "less")
        checkpoint.update(save_best=key, rule=rule)
