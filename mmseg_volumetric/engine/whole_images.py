"""Predicting the class shares of training images in the middle of training."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from mmengine import dist
from mmengine.dataset import Compose, pseudo_collate
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

# Shares are counted on every fourth row and column, which spares work on full-size logits.
COUNTING_STRIDE = 4


class WholeImages(Dataset):
    """Entries of a `VolumetricDataset` that have sizes, under another pipeline."""

    def __init__(self, infos: Sequence[dict], pipeline: Sequence[dict]) -> None:
        self.infos, self.pipeline = infos, Compose(pipeline)

    def __getitem__(self, row: int) -> dict:
        return self.pipeline(deepcopy(self.infos[row]))

    @torch.no_grad()
    def predict_shares(self, model: Any, workers: int) -> Tensor:
        """The share that each class wins among those not labelled absent, as (images, classes).

        The processes divide the images, and all get the same result.
        """
        allowed = [torch.from_numpy(info["gt_sizes"]["upper"] > 0) for info in self.infos]
        shares = torch.zeros(len(allowed), len(allowed[0]))
        rows = range(dist.get_rank(), len(allowed), dist.get_world_size())
        # With a generator of its own, the loader leaves the training's random numbers alone.
        options: dict[str, Any] = dict(collate_fn=pseudo_collate, generator=torch.Generator())
        loader = DataLoader(self, sampler=rows, num_workers=workers, **options)
        model.eval()
        for row, batch in zip(rows, loader, strict=True):
            shares[row] = _shares(model, batch, allowed[row])
        model.train()
        dist.all_reduce(shares)
        return shares


def _shares(model: Any, batch: dict, allowed: Tensor) -> Tensor:
    size = [math.ceil(side / COUNTING_STRIDE) for side in batch["inputs"][0].shape[1:]]
    batch["data_samples"][0].set_metainfo(dict(ori_shape=tuple(size)))
    logits = model.test_step(batch)[0].seg_logits.data.cpu()
    if len(logits) == 1:  # MMSeg has applied a sigmoid to a binary head's one channel.
        logits = torch.cat([1 - logits, logits])
    winners = logits.masked_fill(~allowed[:, None, None], -torch.inf).max(0).indices
    return winners.flatten().bincount(minlength=len(allowed)) / winners.numel()
