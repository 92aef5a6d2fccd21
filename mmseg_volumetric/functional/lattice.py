"""Gaussian filtering in many dimensions, on the permutohedral lattice (Adams et al. 2010)."""

import math
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional as F


class GaussianLattice:
    """Approximates sum_q exp(-|f_p - f_q|^2 / 2) v_q for all points p, in linear time.

    Values are spread onto the corners of each point's simplex, blurred along the lattice's axes
    and read back. All three are weighted sums of rows, worked out once for a set of points.

    Args:
        features: The points f, as (dimensions, points), in units of the standard deviation.
        complete: Also blur through vertices that no point touches. The published filter does not,
            and so loses about a quarter of a photograph's sums, which normalising hides.
    """

    def __init__(self, features: Tensor, complete: bool = False) -> None:
        keys, self.read_weights, steps = _simplices(features)
        keys, order = keys.flatten().sort(stable=True)
        vertices, inverse, counts = keys.unique_consecutive(return_inverse=True, return_counts=True)
        self.corners = torch.empty_like(order).scatter_(0, order, inverse).view(-1, len(steps))
        self.sources = order // len(steps)
        self.starts = counts.cumsum(0) - counts
        self.spread_weights = self.read_weights.flatten()[order]
        self.read_weights *= _gain(len(features))
        stages = _stages(vertices, steps) if complete else [vertices] * (len(steps) + 1)
        self.blurs = list(map(_neighbours, stages, stages[1:], steps))

    def __call__(self, values: Tensor) -> Tensor:
        """Filter (points, channels)."""
        values = _sum_rows(values, self.sources, self.spread_weights, self.starts)
        for neighbours, weights in self.blurs:
            values = _sum_rows(values, neighbours, weights)
        return _sum_rows(values, self.corners, self.read_weights)

    def normalise(self, weight: float) -> "GaussianLattice":
        """Turn the kernel K into weight K_pq / sqrt(n_p n_q), for its row sums n."""
        factors = self(self.read_weights.new_ones(len(self.corners), 1)).rsqrt()
        self.spread_weights *= factors[:, 0][self.sources]
        self.read_weights *= weight * factors
        return self


def pixel_features(image: Tensor, sxy: float, srgb: float) -> Tensor:
    """Column, row and the channels of (channels, height, width), as a lattice's features."""
    rows, columns = (torch.arange(side, device=image.device) / sxy for side in image.shape[1:])
    places = torch.stack(torch.meshgrid(columns, rows, indexing="xy"))
    return torch.cat([places, image.float() / srgb]).flatten(1)


def _simplices(features: Tensor) -> tuple[Tensor, Tensor, list[int]]:
    """The keys and weights (points, dimensions + 1) of each point's corners, and each axis's step.

    In skewed coordinates the vertices are the integers. A point's simplex starts at its floor and
    steps along one axis after another, in the order of the falling fractional parts.
    """
    skewed = _skew(len(features)).to(features) @ features
    floor = skewed.floor()
    fractions, axes = (skewed - floor).T.contiguous().sort(1, descending=True)
    weights = F.pad(fractions, (1, 0), value=1) - F.pad(fractions, (0, 1))
    cells = (floor - floor.amin(1, keepdim=True)).long()
    # The margin keeps a neighbour's key from wrapping round into another row of the lattice.
    sides = (cells.amax(1) + 6).tolist()
    if math.prod(sides) >= 2**62:
        raise ValueError("The Gaussian is too narrow for these features: raise its deviations.")
    steps = [math.prod(sides[axis + 1 :]) for axis in range(len(sides))]
    strides = cells.new_tensor(steps)
    first = (cells * strides[:, None]).sum(0)
    keys = torch.cat([first[:, None], strides[axes]], 1).cumsum(1)
    return keys, weights, [*steps, sum(steps)]


def _skew(dimensions: int) -> Tensor:
    """From features to lattice coordinates, scaled so that the whole filter has variance 1."""
    rank = torch.arange(1, dimensions + 1)
    plane = torch.ones(dimensions + 1, dimensions).triu()
    plane[1:] -= rank.diag()
    plane *= (2 / 3 / (rank * (rank + 1))).sqrt()
    return plane[:-1] - plane[-1]


def _gain(dimensions: int) -> float:
    """The Gaussian's integral over the volume that one vertex stands for."""
    return (4 * math.pi / 3) ** (dimensions / 2) * math.sqrt(dimensions + 1)


def _stages(vertices: Tensor, steps: list[int]) -> list[Tensor]:
    """The vertices to hold before and after each blur: grown from both ends to the middle."""

    def grow(keys: Tensor, step: int) -> Tensor:
        return torch.cat([keys - step, keys, keys + step]).unique()

    middle = len(steps) // 2
    forward = accumulate(steps[:middle], grow, initial=vertices)
    backward = accumulate(steps[:middle:-1], grow, initial=vertices)
    return [*forward, *reversed(list(backward))]


def _neighbours(vertices: Tensor, targets: Tensor, step: int) -> tuple[Tensor, Tensor]:
    """Each target's rows and weights in a blur along one axis. A missing neighbour weighs 0."""
    wanted = targets[:, None] + targets.new_tensor([-step, 0, step])
    rows = torch.searchsorted(vertices, wanted).clamp(max=len(vertices) - 1)
    return rows, (vertices[rows] == wanted) * torch.tensor([0.25, 0.5, 0.25], device=rows.device)


def _sum_rows(table: Tensor, rows: Tensor, weights: Tensor, starts: Tensor | None = None) -> Tensor:
    # An embedding bag is a sparse product, and faster than those of `torch.sparse`.
    return F.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)
