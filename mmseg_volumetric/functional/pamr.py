"""Pixel-adaptive mask refinement (Araslanov and Roth 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mmseg_volumetric.functional.affinity import NeighbourGraph, resize

DILATIONS = (1, 2, 4, 8, 12, 24)


class AdaptiveGraph(NeighbourGraph):
    """The weights are a softmax of the channel mean of -|I_p - I_q| / (0.1 sd_p).

    sd_p is the standard deviation over p's 3x3 stencils, one for each dilation. It cancels any
    shift and scale of a channel, so a normalised image gives the weights of the original.
    """

    def __init__(self, images: Tensor, dilations: Sequence[int]) -> None:
        super().__init__(dilations)
        images = images.float().contiguous()
        # Measured from p, the stencils' centres add nothing to the sums, and little cancels.
        gaps = torch.stack(list(self._shifts(images)), 2).sub_(images[:, :, None])
        count = 9 * len(dilations)
        variance = (gaps.square().sum(2) - gaps.sum(2).square() / count) / (count - 1)
        scales = 1e-8 + 0.1 * variance.sqrt()
        self.weights = gaps.abs_().div_(-scales[:, :, None]).mean(1).softmax(1)


@torch.no_grad()
def pamr(
    masks: Tensor, images: Tensor, dilations: Sequence[int] = DILATIONS, steps: int = 10
) -> Tensor:
    """Average `masks` (batch, channels, h, w) `steps` times over neighbours of like colour.

    `images` are resized to the masks. Channels do not mix, so pass only those that matter.
    """
    graph = AdaptiveGraph(resize(images, masks.shape[2:]), dilations)
    masks = masks.float().contiguous()
    for _ in range(steps):
        masks = graph.average(masks)
    return masks
