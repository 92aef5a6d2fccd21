"""BENet, the boundary detector: a stock `EncoderDecoder` of these two parts."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models import ResNet
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.boundaries import BOUNDARY_CLASSES, boundary_loss


@MODELS.register_module()
class ResNetWithStem(ResNet):
    """A `ResNet` whose first output is that of its stem."""

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        stem: list[Tensor] = []
        with self.maxpool.register_forward_hook(lambda _, __, output: stem.append(output)):
            stages = super().forward(images)
        return *stem, *stages


@MODELS.register_module()
class BoundaryHead(BaseDecodeHead):
    """Gives one boundary logit, on the grid of its first input. It learns from boundary labels.

    Args:
        width: The channels that each input is reduced to.
    """

    def __init__(self, in_channels: Sequence[int], width: int = 32, **kwargs: Any) -> None:
        super().__init__(
            in_channels,
            width * len(in_channels),
            num_classes=len(BOUNDARY_CLASSES),
            out_channels=1,
            threshold=0.5,
            dropout_ratio=0,
            input_transform="multiple_select",
            **kwargs,
        )
        self.branches = nn.ModuleList(
            nn.Sequential(nn.Conv2d(channels, width, 1, bias=False), nn.GroupNorm(4, width))
            for channels in in_channels
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        levels = self._transform_inputs(inputs)
        pairs = zip(self.branches, levels, strict=True)
        maps = [resize(branch(level), levels[0].shape[2:]) for branch, level in pairs]
        return self.cls_seg(torch.cat(maps, 1).relu())

    def loss_by_feat(self, logits: Tensor, samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        labels = self._stack_batch_gt(samples).byte()
        labels = F.interpolate(labels, logits.shape[2:], mode="nearest-exact")
        return {"loss_boundary": boundary_loss(logits, labels)}
