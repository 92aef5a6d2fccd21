"""Spreading class scores up to predicted boundaries (Ahn et al. 2019; Chen et al. 2020)."""

from functools import reduce
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

# Smaller values would lead to denormal numbers, which CPUs multiply very slowly.
NEGLIGIBLE = 1e-18


@torch.no_grad()
def random_walk(
    scores: Tensor, boundary: Tensor, radius: int = 5, beta: float = 5, steps: int = 256
) -> Tensor:
    """(scores (1 - boundary)) T^steps, for T = `line_affinities` ** beta with unit column sums.

    A column of T is zero outside a window, so only the windows are stored and applied.

    Args:
        scores: Non-negative maps (classes, height, width).
        boundary: The chance of a boundary at each pixel, as (height, width).
    """
    weights = line_affinities(boundary, radius).pow_(beta)
    F.threshold(weights.div_(weights.sum((0, 1))), NEGLIGIBLE, 0, inplace=True)
    reach = radius - 1
    height, width = boundary.shape
    padded = F.pad(scores * (1 - boundary), (reach,) * 4)
    inner = padded[:, reach : reach + height, reach : reach + width]
    products = torch.empty_like(weights)
    for maps, canvas in zip(inner, padded, strict=True):
        neighbours = _windows(canvas, boundary.shape)
        for _ in range(steps):
            torch.mul(neighbours, weights, out=products)
            maps.copy_(F.threshold(products.sum((0, 1)), NEGLIGIBLE, 0))
    return inner.contiguous()


def line_affinities(boundary: Tensor, radius: int) -> Tensor:
    """Each pixel's affinity to its window, as (2 radius - 1, 2 radius - 1, height, width).

    It is 1 minus the strongest boundary on the line between two pixels, 1 for the pixel itself,
    and 0 outside the image or from `radius` on.
    """
    reach = radius - 1
    clear = _windows(F.pad(1 - boundary, (reach,) * 4), boundary.shape)
    affinities = boundary.new_zeros(clear.shape)
    for down, right in product(range(-reach, radius), repeat=2):
        if 0 < down**2 + right**2 < radius**2:
            on_line = (clear[reach + y, reach + x] for y, x in _line(down, right))
            affinities[reach + down, reach + right] = reduce(torch.minimum, on_line)
    affinities[reach, reach] = 1
    return affinities


def _line(down: int, right: int) -> list[tuple[int, int]]:
    """The offsets less than a pixel from the line to (down, right), with both its ends."""
    box = product(*(range(min(0, end), max(0, end) + 1) for end in (down, right)))
    return [(y, x) for y, x in box if (down * x - right * y) ** 2 < down**2 + right**2]


def _windows(padded: Tensor, size: torch.Size) -> Tensor:
    """A view of every shift of a padded map."""
    return padded.unfold(0, size[0], 1).unfold(1, size[1], 1)
