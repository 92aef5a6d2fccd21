"""Gaussian filtering in many dimensions, on the permutohedral lattice (Adams et al. 2010)."""

import math
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

KEY_BITS, FRACTION_BITS = 47, 16


class Simplices(NamedTuple):
    """Where some points lie in the lattice.

    Attributes:
        keys: A number for each corner of each point's simplex, as (points, dimensions + 1).
        weights: The point's barycentric weight on that corner.
        steps: What a move along each of the lattice's axes adds to a key.
    """

    keys: Tensor
    weights: Tensor
    steps: list[int]

    def select(self, points: Tensor) -> "Simplices":
        return self._replace(
            keys=self.keys.index_select(0, points), weights=self.weights.index_select(0, points)
        )


class GaussianLattice:
    """Approximates sum_q exp(-|f_p - f_q|^2 / 2) v_q for all points p, in linear time.

    Values are spread onto the corners of each point's simplex, blurred along the lattice's axes
    and read back. All three are weighted sums of rows, worked out once for a set of points.

    Args:
        complete: Also blur through vertices that no point touches. The published filter does not,
            and so loses part of each sum, which only normalising hides.
    """

    def __init__(self, points: Simplices, complete: bool = False) -> None:
        keys, order = points.keys.flatten().sort(stable=True)
        vertices, inverse, counts = keys.unique_consecutive(return_inverse=True, return_counts=True)
        self.corners = torch.empty_like(order).scatter_(0, order, inverse).view_as(points.keys)
        self.sources, self.starts = order // len(points.steps), counts.cumsum(0) - counts
        self.read_weights = points.weights
        self.spread_weights = points.weights.take(order) * _gain(len(points.steps) - 1)
        self.index = _KeyIndex(vertices)
        if complete:
            stages = _stages(vertices, points.steps)
            self.blurs = list(map(_KeyIndex.blur, map(_KeyIndex, stages), stages[1:], points.steps))
        else:
            self.blurs = [self.index.blur(vertices, step) for step in points.steps]

    def __call__(self, values: Tensor, at: Simplices | None = None) -> Tensor:
        """Filter (points, channels), and read the result at those points or `at` others."""
        values = _sum_rows(values, self.sources, self.spread_weights, self.starts)
        for neighbours, weights in self.blurs:
            values = _sum_rows(values, neighbours, weights)
        if at is None:
            return _sum_rows(values, self.corners, self.read_weights)
        return _sum_rows(values, *self.index.find(at.keys, at.weights))


class NormalisedLattice(GaussianLattice):
    """The same with each K_pq divided by sqrt(n_p n_q), for the kernel's row sums n."""

    def __init__(self, points: Simplices) -> None:
        super().__init__(points)
        self.roots = self(torch.ones_like(points.weights[:, :1])).sqrt()
        self.spread_weights /= self.roots.take(self.sources)
        self.read_weights = self.read_weights / self.roots

    def extend(self, values: Tensor, at: Simplices) -> Tensor:
        """The filtered values at other points, as (channels, points): 0 far from all its own."""
        sums = self(torch.cat([values, self.roots], 1), at).T.contiguous()
        return sums[:-1].mul_(sums[-1].clamp(min=1e-12).rsqrt())


class _KeyIndex:
    """Finds keys among sorted vertices. A hash table spares most of them the binary search."""

    def __init__(self, vertices: Tensor) -> None:
        self.vertices, self.mask = vertices, (16 << len(vertices).bit_length()) - 1
        slots = vertices & self.mask
        rows = torch.arange(len(vertices), dtype=torch.int32, device=vertices.device)
        self.table = rows.new_zeros(self.mask + 1).scatter_(0, slots, rows)
        self.table[slots[self.table[slots] != rows]] = -1

    def find(self, keys: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of `keys`, and their `weights`, which become 0 for a missing key."""
        wanted = keys.flatten()
        rows = self.table.index_select(0, wanted & self.mask)
        shared = (rows < 0).nonzero()[:, 0]
        rows[shared] = torch.searchsorted(self.vertices[:-1], wanted[shared], out_int32=True)
        found = self.vertices.index_select(0, rows) == wanted
        return rows.view_as(keys), found.view_as(keys).float().mul_(weights)

    def blur(self, targets: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The rows and weights that blur onto the keys `targets`, along one axis."""
        neighbours = torch.stack([targets - step, targets, targets + step], 1)
        return self.find(neighbours, torch.tensor([0.25, 0.5, 0.25], device=targets.device))


def pixel_features(image: Tensor, sxy: float, srgb: float = 1.0) -> Tensor:
    """Column, row and the channels of (channels, height, width), as (dimensions, pixels)."""
    rows, columns = (torch.arange(side, device=image.device) / sxy for side in image.shape[1:])
    places = torch.stack(torch.meshgrid(columns, rows, indexing="xy"))
    return torch.cat([places, image.float() / srgb]).flatten(1)


def locate(features: Tensor) -> Simplices:
    """Place points (dimensions, points), given in standard deviations, in the lattice.

    In skewed coordinates the vertices are the integers. A point's simplex starts at its floor and
    steps along one axis after another, in the order of the falling fractional parts.
    """
    skewed = _skew(len(features)).to(features) @ features
    fixed = (skewed - skewed.amin(1, keepdim=True).floor()).mul_(1 << FRACTION_BITS).long()
    cells = fixed >> FRACTION_BITS
    # The margin keeps a neighbour's key from wrapping into another row. Odd sides hash well.
    sides = ((cells.amax(1) + 6) | 1).tolist()
    if math.prod(sides) >> KEY_BITS:
        raise ValueError("The Gaussian is too narrow for these features: raise its deviations.")
    steps = [math.prod(sides[axis + 1 :]) for axis in range(len(sides))]
    strides = cells.new_tensor(steps)[:, None]
    # A sorting network is many times faster than `sort` on such short rows. Steps ride along.
    ranked = list(fixed.bitwise_and_((1 << FRACTION_BITS) - 1).mul_(1 << KEY_BITS).add_(strides))
    for first, second in combinations(range(len(ranked)), 2):
        pair = ranked[first], ranked[second]
        ranked[first], ranked[second] = torch.maximum(*pair), torch.minimum(*pair)
    keys = accumulate(
        (x & ((1 << KEY_BITS) - 1) for x in ranked), initial=cells.mul_(strides).sum(0)
    )
    fractions: list = [1, *((x >> KEY_BITS) / (1 << FRACTION_BITS) for x in ranked), 0]
    weights = [larger - smaller for larger, smaller in pairwise(fractions)]
    return Simplices(torch.stack(list(keys), 1), torch.stack(weights, 1), [*steps, sum(steps)])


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


def _sum_rows(table: Tensor, rows: Tensor, weights: Tensor, starts: Tensor | None = None) -> Tensor:
    # An embedding bag is a sparse product, and faster than those of `torch.sparse`.
    return F.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)
