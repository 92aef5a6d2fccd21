"""Counting and comparing the pixels of masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

VALUES = 256
_CHUNK = 2**20


def count_values(mask: NDArray[Any], length: int = VALUES) -> NDArray[np.int64]:
    """The pixels of each value below `length`.

    Masks are mostly long runs, and counting those is several times as fast as `bincount`, which
    also copies its input at eight bytes a pixel.
    """
    flat, counts = mask.ravel("K"), np.zeros(length)
    for first in range(0, flat.size, _CHUNK):
        part = flat[first : first + _CHUNK]
        edges = np.concatenate(([-1], np.flatnonzero(part[1:] != part[:-1]), [part.size - 1]))
        counts += np.bincount(part[edges[1:]], edges[1:] - edges[:-1], length)
    return counts.astype(np.int64)


def confusion(truth: NDArray[np.uint8], mask: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The pixels for each pair of a true and a predicted value, as (256, 256)."""
    pairs = truth.astype(np.uint16) * VALUES + mask
    return count_values(pairs, VALUES**2).reshape(VALUES, VALUES)


def class_iou(counts: NDArray[np.int64], classes: int) -> NDArray[np.float64]:
    """Each class's IoU, without void pixels. It is NaN for a class that neither side has."""
    counts = counts[:classes, :classes]
    with np.errstate(invalid="ignore"):
        return counts.diagonal() / (counts.sum(0) + counts.sum(1) - counts.diagonal())
