"""Comparing masks."""

import numpy as np
from numpy.typing import NDArray

VALUES = 256


def confusion(truth: NDArray[np.uint8], mask: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The pixels for each pair of a true and a predicted value, as (256, 256)."""
    pairs = truth.astype(np.uint16) * VALUES + mask
    return np.bincount(pairs.ravel(), minlength=VALUES**2).reshape(VALUES, VALUES)


def class_iou(counts: NDArray[np.int64], classes: int) -> NDArray[np.float64]:
    """Each class's IoU, without void pixels. It is NaN for a class that neither side has."""
    counts = counts[:classes, :classes]
    with np.errstate(invalid="ignore"):
        return counts.diagonal() / (counts.sum(0) + counts.sum(1) - counts.diagonal())
