"""Colour and texture around each pixel."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

SIGMAS = (0.8, 2.0, 5.0)
# The layout of the bank: RGB as it is, RGB at each blur, and the contrast at each blur.
RAW, FINE, MEDIUM, COARSE, CONTRAST = (list(range(start, start + 3)) for start in range(0, 15, 3))
CHANNELS = 15


def filter_bank(images: Tensor, grid: Sequence[int]) -> Tensor:
    """Filter RGB `images` (batch, 3, height, width) and sample them as (batch, 15, *grid).

    Sampling, where averaging would blend classes, keeps the values that single pixels have.
    """

    def sample(maps: Tensor) -> Tensor:
        return F.interpolate(maps, tuple(grid), mode="nearest-exact")

    grey = images.mean(1, keepdim=True)
    moments = torch.cat([images, grey.square()], 1).contiguous(memory_format=torch.channels_last)
    colours, contrasts = [sample(images)], []
    for sigma in SIGMAS:
        colour, square = sample(_blur(moments, sigma)).split(3, 1)
        variance = square - colour.mean(1, keepdim=True).square()
        colours.append(colour)
        contrasts.append((variance.clamp(min=0) + 1e-4).sqrt())
    return torch.cat(colours + contrasts, 1)


def _blur(maps: Tensor, sigma: float) -> Tensor:
    radius, channels = round(2.5 * sigma), maps.shape[1]
    steps = torch.arange(-radius, radius + 1, device=maps.device, dtype=maps.dtype)
    kernel = (-0.5 * (steps / sigma) ** 2).softmax(0).expand(channels, 1, 1, -1)
    maps = F.pad(maps, (radius,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(maps, kernel, groups=channels), kernel.mT, groups=channels)
