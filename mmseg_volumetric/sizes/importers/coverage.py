"""From shapes to sizes. Each pixel counts once, however many shapes cover it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from operator import sub

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.images.scores import count_values
from mmseg_volumetric.sizes.cells import Size, between
from mmseg_volumetric.sizes.importers.shapes import Box, Shape, extent, is_loose
from mmseg_volumetric.sizes.noise import SMALLEST_SHARE

MIN_FILL = 0.2  # On VOC 2007 train, this puts the midpoint at the true size on average.


def measure(
    shapes: Sequence[Shape], width: int, height: int, remainder: str, min_fill: float
) -> dict[str, Size]:
    """Return the size of each drawn class and of the `remainder`.

    A region belongs to its class unless a later region hides it. A class covers at most its boxes,
    and at least `min_fill` of the part of them that no other class claims. With no `remainder`,
    sizes are shares of what was drawn.
    """
    canvas = _Canvas(shapes, width, height)
    labels = dict.fromkeys([remainder, *(shape.label for shape in shapes)])
    index = {label: number for number, label in enumerate(labels)}
    owner, loose = canvas.layer(), defaultdict(list)
    for shape in shapes:
        if not is_loose(shape):
            canvas.paint(owner, shape, index[shape.label])
        elif shape.label != remainder:
            loose[index[shape.label]].append(shape)
    lower = canvas.areas(owner, len(index))
    upper, drawn = lower.copy(), sum(lower[1:])
    if loose:
        claims, claimant = np.minimum(owner, 1), canvas.layer()
        for number, boxes in loose.items():
            inside = canvas.layer()
            for box in boxes:
                canvas.paint(inside, box, 1)
                canvas.paint(claimant, box, number)
            claims += inside
            most = canvas.areas(inside | (owner == number), 2)[1]
            upper[number] = max(most, SMALLEST_SHARE)  # A box shows that its class is there.
        alone = canvas.areas(claimant * (claims == 1), len(index))
        lower = [area + min_fill * sole for area, sole in zip(lower, alone, strict=True)]
        drawn = canvas.areas(np.minimum(claims, 1), 2)[1]
    total = width * height if remainder or not drawn else drawn
    sizes = {c: _size(lower[n] / total, upper[n] / total) for c, n in index.items() if n}
    if remainder:
        sizes[remainder] = _size(1 - drawn / total, 1 - sum(lower[1:]) / total)
    return sizes


def _size(lower: float, upper: float) -> Size:
    upper = max(round(upper, 6), SMALLEST_SHARE) if upper > 1e-15 else 0.0
    return between(min(max(round(lower, 6), 0.0), upper), upper)


class _Canvas:
    """The image's cells. Boxes alone need cells only between their edges, which is also exact."""

    def __init__(self, shapes: Sequence[Shape], width: int, height: int) -> None:
        self.width, self.height = width, height
        boxes = [shape for shape in shapes if isinstance(shape, Box)]
        self.pixels = len(boxes) < len(shapes) or 4 * len(boxes) ** 2 > max(width * height, 10**6)
        self.shape = height, width
        if not self.pixels:
            self.xs = sorted({0, width, *(x for box in boxes for x in (box.left, box.right))})
            self.ys = sorted({0, height, *(y for box in boxes for y in (box.top, box.bottom))})
            widths, heights = (list(map(sub, edges[1:], edges)) for edges in (self.xs, self.ys))
            self.shape = len(heights), len(widths)
            self.weights = np.multiply.outer(widths, heights).ravel()

    def layer(self) -> NDArray[np.uint8]:
        return np.zeros(self.shape, np.uint8, "F")  # By column, as pycocotools draws.

    def paint(self, layer: NDArray[np.uint8], shape: Shape, value: int) -> None:
        if not isinstance(shape, Box):
            window, pixels = shape.patch(self.width, self.height)
            np.copyto(layer[window], value, where=pixels)
        elif self.pixels:  # A box holds the pixels whose centres it covers.
            left, top, right, bottom = (ceil(edge - 0.5) for edge in extent(shape))
            layer[top:bottom, left:right] = value
        else:
            rows = slice(bisect_left(self.ys, shape.top), bisect_left(self.ys, shape.bottom))
            layer[rows, bisect_left(self.xs, shape.left) : bisect_left(self.xs, shape.right)] = (
                value
            )

    def areas(self, layer: NDArray[np.uint8], length: int) -> list[float]:
        """The area of each value below `length`."""
        if self.pixels:
            return count_values(layer, length).tolist()
        return np.bincount(layer.ravel("F"), self.weights, length).tolist()
