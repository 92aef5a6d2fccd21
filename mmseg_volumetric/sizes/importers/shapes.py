"""What annotators draw. Coordinates are pixels from the top left corner of the image."""

import warnings
from collections.abc import Sequence
from itertools import cycle
from math import ceil, floor, isfinite, nan
from operator import sub
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask

from mmseg_volumetric.errors import InputError

Edges = tuple[float, float, float, float]  # Left, top, right and bottom.
Patch = tuple[tuple[slice, slice], NDArray[np.bool_]]


class Box(NamedTuple):
    """An upright box. One that fills the image runs from (0, 0) to (width, height).

    Attributes:
        difficult: VOC's mark for an object that is hard to recognise, yet present.
        crowd: COCO's mark for a box around a group of objects.
    """

    label: str
    left: float
    top: float
    right: float
    bottom: float
    difficult: bool = False
    crowd: bool = False


class Polygon(NamedTuple):
    """An outline x, y, x, y, ... It is `loose` if it only encloses its object, as a turned box."""

    label: str
    outline: list[float]
    edges: Edges
    loose: bool = False

    def patch(self, width: int, height: int) -> Patch:
        """Return a window of the image, and the pixels in it that the shape covers."""
        left, top = max(floor(self.edges[0]), 0), max(floor(self.edges[1]), 0)
        right, bottom = min(ceil(self.edges[2]), width), min(ceil(self.edges[3]), height)
        outline = list(map(sub, self.outline, cycle((float(left), float(top)))))
        # pycocotools uses NumPy in a deprecated way, which users can do nothing about.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pixels = mask.decode(mask.frPyObjects([outline], bottom - top, right - left))
        return np.s_[top:bottom, left:right], pixels[..., 0].view(bool)


class Runs(NamedTuple):
    """A run-length mask of a window, starting with a run of zeros."""

    label: str
    lengths: NDArray[np.int64]
    left: int
    top: int
    width: int
    height: int
    by_column: bool = False

    def patch(self, width: int, height: int) -> Patch:
        flat = np.repeat(np.arange(len(self.lengths)) % 2 == 1, self.lengths)
        pixels = flat.reshape((self.height, self.width), order="F" if self.by_column else "C")
        window = np.s_[self.top : self.top + self.height, self.left : self.left + self.width]
        return window, pixels[: height - self.top, : width - self.left]


Shape = Box | Polygon | Runs


def is_loose(shape: Shape) -> bool:
    return isinstance(shape, Box) or (isinstance(shape, Polygon) and shape.loose)


def extent(shape: Shape) -> Edges:
    if isinstance(shape, Polygon):
        return shape.edges
    if isinstance(shape, Runs):
        return shape.left, shape.top, shape.left + shape.width, shape.top + shape.height
    return shape.left, shape.top, shape.right, shape.bottom


def polygon(label: str, outline: list[float], place: str) -> Polygon:
    if len(outline) < 6 or len(outline) % 2:
        raise InputError(f"{place}: a polygon needs three or more pairs of coordinates.")
    xs, ys = outline[::2], outline[1::2]
    left = min(xs) if isfinite(sum(outline)) else nan  # `min` would pass over a NaN.
    return Polygon(label, outline, (left, min(ys), max(xs), max(ys)))


def run_lengths(lengths: Sequence[int], width: int, height: int, place: str) -> NDArray[np.int64]:
    if min(lengths, default=-1) < 0 or sum(lengths) != width * height or sum(lengths) >= 2**62:
        raise InputError(f"{place}: the mask's runs do not fill its {width} by {height} pixels.")
    return np.array(lengths, np.int64)


def turned_box(box: Box, degrees: float, pivot: tuple[float, float]) -> Box | Polygon:
    # An inverted or empty box stays as it is, so that it is reported as such.
    if degrees % 360 == 0 or box.right <= box.left or box.bottom <= box.top:
        return box
    xs, ys = (box.left, box.right, box.right, box.left), (box.top, box.top, box.bottom, box.bottom)
    return _turned(box.label, np.column_stack([xs, ys]), degrees, pivot)._replace(loose=True)


def ellipse(
    label: str, centre: tuple[float, float], radii: tuple[float, float], degrees: float
) -> Polygon:
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre
    return _turned(label, points, degrees, centre)


def _turned(
    label: str, points: NDArray[np.float64], degrees: float, pivot: tuple[float, float]
) -> Polygon:
    """Turn clockwise on the screen, where y points down."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    points = (points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot
    return polygon(label, points.ravel().tolist(), "")
