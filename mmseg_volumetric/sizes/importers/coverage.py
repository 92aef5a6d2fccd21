"""From shapes to sizes. Each pixel counts once, however many shapes cover it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.sizes.cells import Size, between
from mmseg_volumetric.sizes.importers.shapes import Box, Shape, is_loose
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
    labels = list(dict.fromkeys(shape.label for shape in shapes if shape.label != remainder))
    owner = np.zeros(canvas.shape, np.uint8)
    for shape in shapes:
        if not is_loose(shape):
            canvas.paint(
                owner, shape, 0 if shape.label == remainder else labels.index(shape.label) + 1
            )

    def boxed(label: str) -> NDArray[np.uint8]:
        layer = np.zeros(canvas.shape, np.uint8)
        for shape in shapes:
            if shape.label == label and is_loose(shape):
                canvas.paint(layer, shape, 1)
        return layer

    loose = {shape.label for shape in shapes if is_loose(shape)} - {remainder}
    claims = sum(map(boxed, loose), np.zeros(canvas.shape, np.uint8))
    drawn = canvas.area((claims | owner) > 0)
    total = width * height if remainder or not drawn else drawn
    sizes, least = {}, 0.0
    for index, label in enumerate(labels, 1):
        own = owner == index
        lower = upper = canvas.area(own)
        if label in loose:
            inside = boxed(label) > 0
            lower += min_fill * canvas.area(inside & (claims == 1) & (owner == 0))
            upper = max(
                canvas.area(inside | own), SMALLEST_SHARE
            )  # A box shows its class is there.
        sizes[label] = _size(lower / total, upper / total)
        least += lower
    if remainder:
        sizes[remainder] = _size(1 - drawn / total, 1 - least / total)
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
        if self.pixels:
            xs, ys = np.arange(width + 1.0), np.arange(height + 1.0)
        else:
            xs = np.unique([0, width, *(x for box in boxes for x in (box.left, box.right))])
            ys = np.unique([0, height, *(y for box in boxes for y in (box.top, box.bottom))])
        self.widths, self.heights = np.diff(xs), np.diff(ys)
        self.columns, self.rows = xs[:-1] + self.widths / 2, ys[:-1] + self.heights / 2
        self.shape = len(self.rows), len(self.columns)

    def paint(self, layer: NDArray[np.uint8], shape: Shape, value: int) -> None:
        if isinstance(shape, Box):
            top, bottom = self.rows.searchsorted((shape.top, shape.bottom))
            left, right = self.columns.searchsorted((shape.left, shape.right))
            layer[top:bottom, left:right] = value
        else:
            window, pixels = shape.patch(self.width, self.height)
            np.copyto(layer[window], value, where=pixels)

    def area(self, cells: NDArray[np.bool_]) -> float:
        return float(np.count_nonzero(cells) if self.pixels else self.heights @ cells @ self.widths)
