"""Training an MMSeg config."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.logging import print_log
from mmengine.runner import Runner
from mmseg.registry import RUNNERS

from mmseg_volumetric.apis import configs
from mmseg_volumetric.apis import data as config_data
from mmseg_volumetric.apis.data import Data
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath

CHECKPOINT_FILES = ("iter_*.pth", "epoch_*.pth", "best_*.pth", "last_checkpoint")
# With no validation set, this many training images are scored.
TRAINING_SAMPLE = 200


def train(
    config: StrPath | Config,
    data: Data | None = None,
    validation: Data | None = None,
    *,
    data_root: StrPath | None = None,
    work_dir: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    amp: bool = False,
    launcher: str = "none",
    cfg_options: Mapping[str, Any] | None = None,
) -> Runner:
    """Train a config, given as a file, a shipped config's name or a `Config`.

    Args:
        data: Overrides for the training set. The heads then take their class count from it.
        validation: Overrides for the validation and test sets. They are read with the options
            of `data`.
        data_root: Overrides the `data_root` of every data set.
        resume: Go on from the latest checkpoint in `work_dir`, if there is one.
        overwrite: Delete the checkpoints of an earlier run in `work_dir`.
        cfg_options: Dotted keys and their values, applied last.
    """
    cfg = configs.load_config(config)
    data, validation = data or Data(), validation or Data()
    if data_root:
        config_data.set_data_root(cfg, data_root)
    config_data.set_data(cfg.train_dataloader, data)
    _set_validation(cfg, data, validation)
    configs.merge_options(cfg, cfg_options)
    cfg.work_dir = configs.config_path(work_dir or configs.default_work_dir(cfg))
    cfg.launcher, cfg.resume = launcher, resume or cfg.get("resume", False)
    earlier = _earlier_checkpoints(Path(cfg.work_dir), cfg.resume, overwrite)
    if config_data.is_volumetric(cfg.train_dataloader.dataset):
        classes = config_data.dataset_classes(cfg.train_dataloader.dataset)
        config_data.share_classes(cfg, classes)
        if data_root or data.paths or data.table_options.class_names:
            config_data.set_class_count(cfg, len(classes), cfg_options)
    if amp:
        _use_amp(cfg)

    runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
    runner.register_hook(_DeleteFiles(earlier))
    runner.train()
    return runner


def _set_validation(cfg: Config, data: Data, validation: Data) -> None:
    if not cfg.get("val_dataloader"):
        if validation.paths:
            raise InputError("Validation data was given, but the config has no val_dataloader.")
        return
    # The config's validation set belongs to other images than the user's.
    sample_training = bool(data.images) and not validation.paths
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


def _use_amp(cfg: Config) -> None:
    kind = cfg.optim_wrapper.get("type", "OptimWrapper")
    if kind not in ("OptimWrapper", "AmpOptimWrapper"):
        raise InputError(f"--amp replaces an OptimWrapper, but the config has a {kind}.")
    cfg.optim_wrapper.type = "AmpOptimWrapper"


def _earlier_checkpoints(work_dir: Path, resume: bool, overwrite: bool) -> list[Path]:
    """The files that this run replaces, if it may."""
    if resume and overwrite:
        raise InputError("Pass --resume or --overwrite, not both.")
    if resume and (work_dir / "last_checkpoint").exists():
        return []
    found = [path for pattern in CHECKPOINT_FILES for path in work_dir.glob(pattern)]
    if found and not overwrite:
        cure = "It has no last_checkpoint to resume from. Pass" if resume else "Pass --resume,"
        raise InputError(
            f"{work_dir} holds an earlier run. {cure} another --work-dir or --overwrite."
        )
    return found


class _DeleteFiles(Hook):
    """Deletes an earlier run's checkpoints, but only once the new run has passed its checks."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    @master_only
    def before_train(self, runner: Runner) -> None:
        for path in self.paths:
            path.unlink()
