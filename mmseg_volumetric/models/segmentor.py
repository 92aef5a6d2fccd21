"""The segmentor that attaches size losses to stock heads."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models import EncoderDecoder
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import add_prefix
from torch import Tensor, nn

from mmseg_volumetric.functional.prediction import Prediction, unpadded_area
from mmseg_volumetric.models.head_hooks import class_logits
from mmseg_volumetric.models.monitor import log_shares, require_finite, training_progress
from mmseg_volumetric.models.supervision import SizeSupervision, mask_losses, scale_losses


@MODELS.register_module()
class VolumetricEncoderDecoder(EncoderDecoder):
    """An `EncoderDecoder` that learns from sizes, tags and masks, in any mixture.

    It adds no parameters or buffers, so its checkpoints load into a plain `EncoderDecoder`.

    Args:
        size_losses: Configs of `SizeLoss` modules, applied to every head.
        auxiliary_weight: The factor on the size losses of auxiliary heads.
        log_interval: Iterations between log lines with the predicted shares; 0 for none.
        channels_last: Keep convolutions in the memory layout that CPUs and tensor cores prefer.
        **kwargs: The arguments of `EncoderDecoder`.
    """

    def __init__(
        self,
        size_losses: Sequence[dict],
        auxiliary_weight: float = 0.4,
        log_interval: int = 50,
        channels_last: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supervision = SizeSupervision(size_losses)
        self.auxiliary_weight = auxiliary_weight
        self.log_interval = log_interval
        if channels_last:
            nn.Module.to(self, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def named_heads(self) -> dict[str, nn.Module]:
        """Every head, under the prefix that MMSeg gives its losses."""
        heads = {"decode": self.decode_head}
        if self.with_auxiliary_head and isinstance(self.auxiliary_head, nn.ModuleList):
            heads |= {f"aux_{index}": head for index, head in enumerate(self.auxiliary_head)}
        elif self.with_auxiliary_head:
            heads["aux"] = self.auxiliary_head
        return heads

    def loss(self, inputs: Tensor, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        features = self.extract_feat(inputs)
        # The preprocessor sets `img_shape` to the size before its padding.
        shapes = torch.tensor([sample.img_shape for sample in data_samples], device=inputs.device)
        losses: dict[str, Tensor] = {}
        for name, head in self.named_heads().items():
            logits = class_logits(head, features).float()
            area = unpadded_area(shapes, inputs.shape[2:], logits.shape[2:])
            deepest = _deepest_input(head, features)
            prediction = Prediction(logits, area, inputs, deepest, training_progress())
            values = self.supervision(prediction, data_samples)
            if head is self.decode_head:
                log_shares(prediction, self.log_interval)
            else:
                values = scale_losses(values, self.auxiliary_weight)
            losses |= add_prefix(values | mask_losses(head, logits, data_samples), name)
        return losses

    def parse_losses(self, losses: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        total, values = super().parse_losses(losses)
        require_finite(total, values)
        return total, values


def _deepest_input(head: Any, features: Sequence[Tensor]) -> Tensor:
    indices = [head.in_index] if isinstance(head.in_index, int) else head.in_index
    return features[max(index % len(features) for index in indices)]
