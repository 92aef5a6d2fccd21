"""From one head's prediction and the batch's labels to a dict of losses."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.models.head_hooks.base import HeadOutput, MaskLoss, tensors_in
from mmseg_volumetric.models.losses import SizeLoss


class SizeSupervision(nn.Module):
    """The size losses of a config, applied to a batch. It has no parameters."""

    def __init__(self, losses: Sequence[dict]) -> None:
        super().__init__()
        self.losses = nn.ModuleList(MODELS.build(loss) for loss in losses)
        for loss in self.losses:
            if not isinstance(loss, SizeLoss):
                raise InputError(
                    f"size_losses holds {type(loss).__name__}, which is not a size loss. "
                    "Losses on masks belong in the head's loss_decode."
                )

    def forward(
        self, prediction: Prediction, samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        values: dict[str, Tensor] = {}
        if not self.losses:
            return values
        labels = stack_labels(samples, prediction.logits.shape[1], prediction.logits.device)
        with torch.autocast(prediction.logits.device.type, enabled=False):
            for loss in self.losses:
                name = str(loss.loss_name)
                values[name] = values.get(name, 0) + loss(prediction, labels)
        return values


def stack_labels(
    samples: Sequence[SegDataSample], classes: int, device: torch.device
) -> SizeLabels:
    """Batch the samples' `gt_sizes`. A sample with only a mask gets labels that say nothing."""
    zeros = torch.zeros(classes, device=device)
    unknown = SizeLabels(zeros, zeros + 1, zeros + torch.nan, zeros.bool())
    rows = []
    for sample in samples:
        if "gt_sizes" in sample:
            rows.append([sample.gt_sizes.get(field) for field in SizeLabels._fields])
        elif "gt_sem_seg" in sample:
            rows.append(list(unknown))
        else:
            raise InputError(
                f"{sample.get('img_path', 'An image')} reached the model with neither sizes nor a "
                "mask. Use VolumetricDataset, and end its pipeline with PackSizeInputs."
            )
    return SizeLabels(*(torch.stack(column) for column in zip(*rows, strict=True)))


def mask_losses(
    head: Any, raw: Any, samples: Sequence[SegDataSample], loss: MaskLoss | None = None
) -> dict[str, Tensor]:
    """The head's own losses on the samples that have a mask, weighted by their part of the batch.

    Every image then counts the same, whatever else its batch holds. `raw` and `loss` are the
    `raw` and `mask_loss` of a `HeadOutput`.
    """
    chosen = [index for index, sample in enumerate(samples) if "gt_sem_seg" in sample]
    masked = [samples[index] for index in chosen]
    if loss:
        values = loss(chosen, masked)
    else:
        values = head.loss_by_feat(_select(raw, chosen), masked) if chosen else {}
    return scale_losses(values, len(chosen) / len(samples))


def _select(raw: Any, rows: list[int]) -> Any:
    if isinstance(raw, dict):
        return {key: _select(inner, rows) for key, inner in raw.items()}
    if isinstance(raw, list | tuple):
        return [_select(inner, rows) for inner in raw]
    return raw[rows].float() if isinstance(raw, Tensor) else raw


def presence_loss(logits: Tensor, samples: Sequence[SegDataSample]) -> Tensor:
    """Binary cross-entropy between image-level logits (batch, classes) and the known tags."""
    labels = stack_labels(samples, logits.shape[1], logits.device)
    known = (labels.present | labels.absent).float()
    return F.binary_cross_entropy_with_logits(logits.float(), labels.present.float(), known)


def idle_loss(output: HeadOutput) -> dict[str, Tensor]:
    """A zero that ties outputs which only masks teach to the graph, as DDP demands."""
    taught = [output.logits, output.presence, *output.side.values()]
    idle = [maps for maps in tensors_in(output.raw) if not any(maps is other for other in taught)]
    return (
        {"loss_idle": torch.stack([0 * maps.float().mean() for maps in idle]).sum()} if idle else {}
    )


def scale_losses(values: dict[str, Tensor], factor: float) -> dict[str, Tensor]:
    return {name: value * factor if "loss" in name else value for name, value in values.items()}
