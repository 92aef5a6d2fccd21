"""The segmentor that attaches size losses to stock heads."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models import CascadeEncoderDecoder, EncoderDecoder
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import add_prefix
from torch import Tensor, nn

from mmseg_volumetric.functional.prediction import Prediction, unpadded_area
from mmseg_volumetric.models.head_hooks import HeadOutput, class_map, run_head
from mmseg_volumetric.models.monitor import log_shares, require_finite, training_progress
from mmseg_volumetric.models.supervision import (
    SizeSupervision,
    idle_loss,
    mask_losses,
    presence_loss,
    scale_losses,
)


@MODELS.register_module()
class VolumetricEncoderDecoder(EncoderDecoder):
    """An `EncoderDecoder` that learns from sizes, tags and masks, in any mixture.

    It adds no parameters or buffers, so its checkpoints load into a plain `EncoderDecoder`.

    Args:
        size_losses: Configs of `SizeLoss` modules, applied to every head.
        auxiliary_weight: The factor on the size losses of auxiliary heads and side outputs.
        log_interval: Iterations between log lines with the predicted shares; 0 for none.
        channels_last: Keep convolutions in the memory layout that CPUs and tensor cores prefer.
        max_feature_cells: Losses see a larger feature map thinned out to about this many cells,
            since comparing every cell with every other would cost more than the network.
        **kwargs: The arguments of `EncoderDecoder`.
    """

    def __init__(
        self,
        size_losses: Sequence[dict],
        auxiliary_weight: float = 0.4,
        log_interval: int = 50,
        channels_last: bool = False,
        max_feature_cells: int = 1600,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supervision = SizeSupervision(size_losses)
        self.auxiliary_weight = auxiliary_weight
        self.log_interval = log_interval
        self.max_feature_cells = max_feature_cells
        if channels_last:
            nn.Module.to(self, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(self, inputs: Tensor, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        features = self.extract_feat(inputs)
        losses: dict[str, Tensor] = {}
        cascade: list[Any] = []
        stages = _named(self.decode_head, "decode")
        auxiliary = _named(self.auxiliary_head, "aux") if self.with_auxiliary_head else {}
        for name, head in (stages | auxiliary).items():
            output = run_head(head, features, *(cascade if name in stages else []))
            cascade = [output.raw, self.train_cfg]
            values = self._size_losses(head, output, inputs, data_samples)
            if name in auxiliary:
                values = scale_losses(values, self.auxiliary_weight)
            values |= mask_losses(head, output.raw, data_samples, output.mask_loss)
            losses |= add_prefix(values | idle_loss(output), name)
        return losses

    def _size_losses(
        self, head: nn.Module, output: HeadOutput, inputs: Tensor, samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        if output.logits is None or output.features is None:
            return {}
        # The preprocessor sets `img_shape` to the size before its padding.
        shapes = torch.tensor([sample.img_shape for sample in samples], device=inputs.device)
        features = _thin_out(output.features, self.max_feature_cells)

        def predict(logits: Tensor) -> Prediction:
            logits = class_map(head, logits)
            area = unpadded_area(shapes, inputs.shape[2:], logits.shape[2:])
            return Prediction(logits, area, inputs, features, training_progress())

        prediction = predict(output.logits)
        if head is list(_named(self.decode_head, "").values())[-1]:
            log_shares(prediction, self.log_interval)
        side: dict[str, Tensor] = {}
        for name, logits in output.side.items():
            side |= add_prefix(self.supervision(predict(logits), samples), name)
        if output.presence is not None:
            side["loss_presence"] = presence_loss(output.presence, samples)
        return self.supervision(prediction, samples) | scale_losses(side, self.auxiliary_weight)

    def parse_losses(self, losses: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        total, values = super().parse_losses(losses)
        require_finite(total, values)
        return total, values


@MODELS.register_module()
class VolumetricCascadeEncoderDecoder(VolumetricEncoderDecoder, CascadeEncoderDecoder):
    """The same for a `CascadeEncoderDecoder`. Every stage gets the size losses in full."""


def _named(heads: nn.Module, prefix: str) -> dict[str, nn.Module]:
    """One head or a list of them, under the prefixes that MMSeg gives their losses."""
    if isinstance(heads, nn.ModuleList):
        return {f"{prefix}_{index}": head for index, head in enumerate(heads)}
    return {prefix: heads}


def _thin_out(maps: Tensor, cells: int) -> Tensor:
    """A view of the middle cell of each block, which costs nothing if no loss reads it."""
    height, width = maps.shape[2:]
    step = min(math.ceil((height * width / cells) ** 0.5), height, width)
    return maps[..., step // 2 :: step, step // 2 :: step]
