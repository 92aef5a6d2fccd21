"""A training loop that resumes at once."""

from collections.abc import Iterator
from copy import copy
from itertools import count, islice
from typing import Any
from unittest.mock import patch

import torch
from mmengine.runner import IterBasedTrainLoop, loops
from mmseg.registry import LOOPS
from torch import nn

from mmseg_volumetric.errors import InputError


@LOOPS.register_module()
class ResumableTrainLoop(IterBasedTrainLoop):
    """An `IterBasedTrainLoop` that skips finished batches by their indices, without loading them.

    A checkpoint is saved before the validation of its iteration, so a resume repeats that one.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # MMEngine would set the workers to load from the first batch, before it reads a checkpoint.
        with patch.object(loops, "_InfiniteDataloaderIterator"):
            super().__init__(*args, **kwargs)
        # That start draws a seed. Drawing it here too gives a run the weights it has in MMEngine.
        seed = int(torch.empty((), dtype=torch.int64).random_())
        self.dataloader.generator = torch.Generator().manual_seed(seed)

    def run(self) -> nn.Module:
        self.runner.call_hook("before_train")
        self.runner.call_hook("before_train_epoch")
        if self.iter:
            self._validate_if_due()
        for batch in self._remaining_batches():
            if self.stop_training:
                break
            self.runner.model.train()
            self.run_iter(batch)
            self._validate_if_due()
        self.runner.call_hook("after_train_epoch")
        self.runner.call_hook("after_train")
        return self.runner.model

    def _validate_if_due(self) -> None:
        self._decide_current_val_interval()
        due = self.iter % self.val_interval == 0 or self.iter == self.max_iters
        if due and self.iter >= self.val_begin and self.runner.val_loop is not None:
            self.runner.val_loop.run()

    def _remaining_batches(self) -> Iterator[Any]:
        loader = copy(self.dataloader)
        # A DataLoader refuses a new sampler by assignment. The copy keeps all its other options.
        vars(loader)["batch_sampler"] = islice(self._batch_indices(), self.iter, self.max_iters)
        return iter(loader)

    def _batch_indices(self) -> Iterator[list[int]]:
        batches = self.dataloader.batch_sampler
        for epoch in count():
            if hasattr(batches.sampler, "set_epoch"):
                batches.sampler.set_epoch(epoch)
            indices = None
            for indices in batches:
                yield indices
            if indices is None:
                raise InputError(
                    f"The {len(self.dataloader.dataset)} training images do not fill one batch. "
                    "Lower train_dataloader.batch_size, or use an InfiniteSampler."
                )
