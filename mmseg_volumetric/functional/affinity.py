"""Averaging class probabilities over places that look alike. Maps are (batch, channels, h, w)."""

from collections.abc import Iterator, Sequence
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

# Feature maps are compared within windows of at most this side, so the cost stays linear.
WINDOW = 64


def resize(maps: Tensor, size: Sequence[int]) -> Tensor:
    """Average over cells when shrinking, and interpolate when enlarging."""
    if maps.shape[2:] == tuple(size):
        return maps
    if maps.shape[2] >= size[0] and maps.shape[3] >= size[1]:
        # Apple's GPUs pool only by whole factors.
        pooled = F.adaptive_avg_pool2d(maps.cpu() if maps.is_mps else maps, (size[0], size[1]))
        return pooled.to(maps.device)
    return F.interpolate(maps, tuple(size), mode="bilinear")


def feature_average(
    maps: Tensor, features: Tensor, area: Tensor | None = None, temperature: float = 0.1
) -> Tensor:
    """Replace each place's values by their mean under softmax(cosine of features / temperature).

    `maps` and `area` have the grid of `features`. Places with no area are left out of the means.
    """
    result = torch.empty_like(maps)
    for window in _windows(features.shape[2:]):
        unit = F.normalize(features[window].flatten(2), dim=1).mT
        scores = (unit / temperature) @ unit.mT
        if area is not None:
            scores -= 1e4 * (area[window].flatten(2) == 0).to(scores)
        mean = maps[window].flatten(2).to(scores) @ scores.softmax(2).mT
        result[window] = mean.unflatten(2, result[window].shape[2:])
    return result


def _windows(size: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    spans = []
    for side in size:
        count = -(-side // WINDOW)
        spans.append([slice(i * side // count, (i + 1) * side // count) for i in range(count)])
    return product([slice(None)], [slice(None)], *spans)


class NeighbourGraph:
    """Links each place to its eight neighbours at each distance. Subclasses set the `weights`."""

    weights: Tensor

    def __init__(self, distances: Sequence[int]) -> None:
        self.reach = max(distances)
        steps = [step for step in product((-1, 0, 1), repeat=2) if any(step)]
        self.offsets = [(down * far, right * far) for far in distances for down, right in steps]

    def average(self, maps: Tensor) -> Tensor:
        """Each place's weighted mean over its neighbours."""
        total = torch.zeros_like(maps)
        for other, weight in zip(self._shifts(maps), self.weights.split(1, 1), strict=True):
            total.addcmul_(other, weight)
        return total

    def _shifts(self, maps: Tensor) -> Iterator[Tensor]:
        padded = F.pad(maps, (self.reach,) * 4, mode="replicate")
        for down, right in self.offsets:
            rows = padded.narrow(2, self.reach + down, maps.shape[2])
            yield rows.narrow(3, self.reach + right, maps.shape[3])


class ColourGraph(NeighbourGraph):
    """Weighs neighbours by how alike their colours are.

    The weights are a softmax of -d / (0.3 mean(d) + 0.02), where d is the sum over channels of
    the absolute difference in `images`, which should have about unit variance.
    """

    def __init__(self, images: Tensor, distances: Sequence[int], area: Tensor | None = None):
        super().__init__(distances)
        images = images.float().contiguous()
        gaps = torch.stack([(other - images).abs_().sum(1) for other in self._shifts(images)], 1)
        scores = gaps.div_(-0.3 * gaps.mean(1, keepdim=True) - 0.02)
        if area is not None:
            scores -= 30 * torch.cat(list(self._shifts((area == 0).float())), 1)
        # Smaller weights would be denormal numbers, which CPUs multiply very slowly.
        self.weights = scores.clamp_(min=-30).softmax(1)


def snap_to_edges(logits: Tensor, graph: ColourGraph, weight: float, steps: int = 5) -> Tensor:
    """Mean-field steps of a local CRF: each place gains `weight` times its neighbours' votes."""
    refined = logits
    for _ in range(steps):
        refined = logits + weight * graph.average(refined.softmax(1))
    return refined
