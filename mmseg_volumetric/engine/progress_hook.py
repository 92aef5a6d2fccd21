"""The hook of a short run that a person watches."""

from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm

from mmseg_volumetric.files import atomic_path


class ProgressHook(Hook):
    """Shows the time left, keeps the loss curve, and keeps one checkpoint that a kill cannot harm.

    Attributes:
        losses: The loss at each iteration.
    """

    priority = "VERY_LOW"  # After the schedulers have stepped, as for MMEngine's checkpoints.

    def __init__(self, title: str, checkpoint: Path, interval: int = 200) -> None:
        self.title, self.checkpoint, self.interval = title, checkpoint, interval
        self.losses: list[float] = []

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self.losses = checkpoint["meta"]["losses"]

    def before_train(self, runner: Runner) -> None:
        self.bar = progress_bar(
            self.title, total=runner.max_iters, initial=runner.iter, unit="step"
        )

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.losses.append(outputs["loss"].item())
        self.bar.update()
        due = self.every_n_train_iters(runner, self.interval) or self.is_last_train_iter(runner)
        if due and is_main_process():
            meta = dict(iter=runner.iter + 1, epoch=0, losses=self.losses)
            with atomic_path(self.checkpoint) as draft:
                runner.save_checkpoint(str(draft.parent), draft.name, meta=meta, by_epoch=False)

    def after_train(self, runner: Runner) -> None:
        self.bar.close()


def progress_bar(title: str, items: Any = None, unit: str = "image", **kwargs: Any) -> tqdm:
    return tqdm(items, title, unit=unit, mininterval=1, disable=not is_main_process(), **kwargs)
