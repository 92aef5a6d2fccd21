"""The hook that fits the model, the data and the checkpoint together before a run."""

from collections.abc import Sequence
from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.engine import checks


@HOOKS.register_module()
class SetupHook(Hook):
    """Refuses a run that would fail later, or mislead, before its first iteration.

    It also scales deep images for validation and testing as they were scaled in training.
    """

    priority = "HIGHEST"

    def __init__(self) -> None:
        self.trained_on: dict[str, Any] = {}
        self.trained_for: int | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self.trained_on = checkpoint.get("meta", {}).get("dataset_meta", {})
        self.trained_for = (
            checkpoint.get("message_hub", {}).get("runtime_info", {}).get("max_iters")
        )

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        dataset = runner.train_dataloader.dataset
        classes = dataset.metainfo["classes"]
        checks.class_count(model, classes)
        checks.batch_size(model, runner.train_dataloader)
        checks.supervision(model, dataset)
        checks.stem(getattr(model, "backbone", None))
        if runner.iter:  # A resume. Fine-tuning from `load_from` may change the classes.
            checks.same_classes(self.trained_on.get("classes"), "checkpoint", classes)
            if self.trained_for not in (None, runner.max_iters):
                runner.logger.warning(
                    f"The checkpoint's learning rate follows a schedule of {self.trained_for} "
                    "iterations, and a resume keeps it. For a new schedule start a new run with "
                    "--cfg-options load_from=CHECKPOINT."
                )
        if runner.val_loop is not None:
            validation = runner.val_dataloader.dataset
            checks.same_classes(validation.metainfo["classes"], "validation set", classes)
            _prepare_scoring(validation, runner.val_evaluator.metrics, dataset.metainfo)
            if isinstance(dataset, VolumetricDataset) and isinstance(validation, VolumetricDataset):
                dataset.check_mask_order(validation.mask_pixels)

    def before_test(self, runner: Runner) -> None:
        dataset = runner.test_dataloader.dataset
        classes = dataset.metainfo["classes"]
        checks.same_classes(self.trained_on.get("classes"), "checkpoint", classes)
        checks.class_count(runner.model, classes)
        _prepare_scoring(dataset, runner.test_evaluator.metrics, self.trained_on)


def _prepare_scoring(dataset: Any, metrics: Sequence[Any], trained_on: dict) -> None:
    if isinstance(dataset, VolumetricDataset):
        checks.metrics_have_labels(metrics, dataset)
        if value_range := trained_on.get("value_range"):
            dataset.set_value_range(value_range)
