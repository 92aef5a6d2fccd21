"""SSNet's head: class maps from three feature levels, and a saliency score for each class."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmseg_volumetric.models import HeadOutput, class_logits


@MODELS.register_module()
class SSNetHead(BaseDecodeHead):
    """Takes three levels: one of stride 8, then two of stride 16, the deepest last.

    Args:
        final_upsampling: The even factor of the last deconvolution, or 1 to stay at stride 8.
        saliency_grid: The side of the kernel that scores saliency. The deepest level is pooled
            to it, which changes nothing for the published input of 256 pixels.
        **kwargs: The arguments of `BaseDecodeHead`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        final_upsampling: int = 8,
        saliency_grid: int = 16,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, in_channels[-1], input_transform="multiple_select", **kwargs)
        classes = self.num_classes
        self.conv_fine, self.conv_middle = (nn.Conv2d(n, classes, 1) for n in in_channels[:-1])
        self.upsample_coarse = _deconvolution(classes, 2)
        self.upsample_final = _deconvolution(classes, final_upsampling)
        self.saliency = nn.Sequential(
            nn.AdaptiveAvgPool2d(saliency_grid),
            nn.Conv2d(self.channels, classes - 1, saliency_grid),
            nn.Flatten(),
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.class_maps(inputs)[0]

    def class_maps(self, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The final logits, and those of the deepest level alone."""
        fine, middle, deep = map(self.dropout or nn.Identity(), self._transform_inputs(inputs))
        deepest = self.conv_seg(deep)
        coarse = self.upsample_coarse(deepest + self.conv_middle(middle))
        # An odd side was rounded up on its way to stride 16.
        coarse = coarse[..., : fine.shape[2], : fine.shape[3]]
        return self.upsample_final(coarse + self.conv_fine(fine)), deepest

    def saliency_scores(self, inputs: Sequence[Tensor]) -> Tensor:
        """How salient each object class is, from 0 to 1, as (batch, classes - 1)."""
        return self.saliency(self._transform_inputs(inputs)[-1]).float().sigmoid()


@class_logits.register(SSNetHead)
def _ssnet(head: SSNetHead, features: Sequence[Tensor]) -> HeadOutput:
    final, deepest = head.class_maps(features)
    return HeadOutput(final, side=dict(deepest=deepest))


def _deconvolution(channels: int, factor: int) -> nn.Module:
    """A learnt upsampling that starts out as bilinear interpolation."""
    if factor == 1:
        return nn.Identity()
    layer = nn.ConvTranspose2d(channels, channels, 2 * factor, factor, factor // 2, bias=False)
    tent = 1 - (torch.arange(2 * factor) + 0.5 - factor).abs() / factor
    layer.weight = nn.Parameter(torch.eye(channels)[..., None, None] * tent.outer(tent))
    return layer
