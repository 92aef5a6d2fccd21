"""The hook that gives tagged images estimated sizes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmengine.structures import BaseDataElement
from mmseg.registry import HOOKS

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.datasets.crops import WideningCrop
from mmseg_volumetric.engine.whole_images import WholeImages
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_estimates import SizeEstimates
from mmseg_volumetric.models.losses import OutsideQuadraticVolumeLoss, SizeLoss
from mmseg_volumetric.sizes import get_scale
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.text import fold

CHECKPOINT_KEY = "size_estimates"


@HOOKS.register_module()
class SizeEstimationHook(Hook):
    """Keeps `SizeEstimates` for the training images, and puts them into each batch's `gt_sizes`.

    Stated sizes and images with masks are left as they are. The estimates live in the training
    processes, so loader workers need not know of them.

    Args:
        momentum: What an update keeps of the old estimate. With 1 the first sizes stay, and
            with 0 each prediction overwrites them.
        warmup: The part of training that passes before the first update.
        interval: Iterations between updates; by default an epoch.
        scale: The buckets that bound an estimate. By default "exact", or "tenths" under OQVL.
        pipeline: Loads a whole image without augmentation; by default, as for validation.
    """

    def __init__(
        self,
        momentum: float = 0.5,
        warmup: float = 0.0,
        interval: int | None = None,
        scale: str | None = None,
        pipeline: Sequence[dict] | None = None,
    ) -> None:
        if not (0 <= momentum <= 1 and 0 <= warmup <= 1 and (interval is None or interval > 0)):
            raise InputError(
                "SizeEstimationHook: momentum and warmup go from 0 to 1, and interval from 1 up."
            )
        self.momentum, self.warmup, self.interval = momentum, warmup, interval
        self.scale, self.pipeline = get_scale(scale) if scale else None, pipeline
        self.rows: dict[str, int] = {}
        self.saved: dict[str, Any] | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self.saved = checkpoint.get(CHECKPOINT_KEY)

    def before_train(self, runner: Runner) -> None:
        loader = runner.train_dataloader
        losses = [module for module in runner.model.modules() if isinstance(module, SizeLoss)]
        infos = _tagged_images(loader.dataset) if losses else []
        # This is no fault: a method's later stages share its hooks, and learn from masks.
        runner.logger.info(f"Sizes are estimated for {len(infos)} training images.")
        if not infos:
            return
        if _crops(loader.dataset.pipeline):
            raise InputError(
                "SizeEstimationHook estimates the sizes of whole images, but the training "
                "pipeline crops them. Remove the crop."
            )
        self.rows = {info["img_path"]: row for row, info in enumerate(infos)}
        self.estimates = _first_estimates(infos, loader.dataset.metainfo["classes"])
        if runner.iter and self.saved:  # A resume. A run that starts from `load_from` begins anew.
            if self.saved["images"] != self._names():
                raise InputError(
                    "The checkpoint holds size estimates for other images than the table tags. "
                    "Restore the table, or start a new run with --cfg-options load_from=CHECKPOINT."
                )
            self.estimates.shares = self.saved["shares"].cpu()
        bounded = any(isinstance(loss, OutsideQuadraticVolumeLoss) for loss in losses)
        self.edges = (self.scale or get_scale("tenths" if bounded else "exact")).edges
        self.labels = self.estimates.as_labels(self.edges)
        batch = loader.batch_size * dist.get_world_size()
        self.period = self.interval or math.ceil(len(loader.dataset) / batch)
        if self.momentum < 1:
            self.images = WholeImages(infos, self._pipeline(runner))

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if not self.rows:
            return
        started = runner.iter >= max(1, self.warmup * runner.max_iters)
        if self.momentum < 1 and started and runner.iter % self.period == 0:
            self._update(runner)
        for sample in data_batch["data_samples"]:
            if (row := self.rows.get(sample.img_path)) is not None:
                lower, upper, target = (field[row].float() for field in self.labels[:3])
                present = sample.gt_sizes.present
                fields = SizeLabels(lower, upper, target, present)._asdict()
                sample.gt_sizes = BaseDataElement(**fields)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if self.rows:
            checkpoint[CHECKPOINT_KEY] = dict(images=self._names(), shares=self.estimates.shares)

    def _names(self) -> list[str]:
        return [Path(path).name for path in self.rows]

    def _pipeline(self, runner: Runner) -> Sequence[dict]:
        validation = runner.cfg.get("val_dataloader") or {}
        if pipeline := self.pipeline or validation.get("dataset", {}).get("pipeline"):
            return pipeline
        raise InputError(
            "SizeEstimationHook predicts with the validation pipeline, and the config has none. "
            "Give the hook a `pipeline` that loads whole images without augmentation."
        )

    def _update(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        predicted = self.images.predict_shares(model, runner.train_dataloader.num_workers)
        before = self.estimates.shares
        self.estimates.update(predicted, self.momentum)
        self.labels = self.estimates.as_labels(self.edges)
        change = (self.estimates.shares - before)[self.estimates.estimated].abs().mean()
        runner.logger.info(f"Size estimates moved by {change:.1%} of the image on average.")


def _tagged_images(dataset: Any) -> list[dict]:
    if not isinstance(dataset, VolumetricDataset):
        return []
    infos = (dataset.get_data_info(row) for row in range(len(dataset)))
    return [
        info
        for info in infos
        if "seg_map_path" not in info
        and (info["gt_sizes"]["present"] & np.isnan(info["gt_sizes"]["target"])).any()
    ]


def _first_estimates(infos: list[dict], classes: Sequence[str]) -> SizeEstimates:
    fields = (np.stack([info["gt_sizes"][field] for info in infos]) for field in SizeLabels._fields)
    background = torch.tensor([fold(name) == BACKGROUND for name in classes])
    return SizeEstimates(SizeLabels(*map(torch.from_numpy, fields)), background)


def _crops(step: Any) -> bool:
    inner = step if isinstance(step, list) else getattr(step, "transforms", [])
    return isinstance(step, WideningCrop) or any(map(_crops, inner))
