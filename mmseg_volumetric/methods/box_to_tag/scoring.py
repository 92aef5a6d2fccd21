"""The F-beta score of box segmentations."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.images import read_mask
from mmseg_volumetric.images.scores import confusion
from mmseg_volumetric.methods.box_to_tag.dataset import BoxDataset, entries_of, is_clean
from mmseg_volumetric.methods.stages import Figures

BETA_SQUARED = 0.3
# From a data set's entry and the indices of some of its boxes to the object's pixels in each.
BoxSegmenter = Callable[[dict, Sequence[int]], Iterable[NDArray[np.bool_]]]


def f_beta(hits: float, claimed: float, true: float) -> float:
    """(1 + b^2) P R / (b^2 P + R), from the counts of right, predicted and true object pixels."""
    return (1 + BETA_SQUARED) * hits / (BETA_SQUARED * true + claimed)


def score_boxes(
    segment: BoxSegmenter, dataset: BoxDataset, truths: Sequence[Path | None], min_side: int
) -> Figures:
    """Each class's F-beta over the non-void pixels of its clean boxes, and the classes' mean.

    `truths` holds a class mask or None for each image.
    """
    count, boxes = len(dataset.classes), 0
    totals = np.zeros((count, 3), np.int64)
    for entry, path in zip(entries_of(dataset), truths, strict=True):
        neighbours = entry["boxes"]
        clean = [i for i, box in enumerate(neighbours) if is_clean(box, neighbours, min_side)]
        if not (path and clean):
            continue
        truth = read_mask(path, count, **dataset.mask_options)
        for index, pixels in zip(clean, segment(entry, clean), strict=True):
            box = neighbours[index]
            counts = confusion(truth[box.window], pixels.astype(np.uint8))[:count]
            totals[box.label] += counts[box.label, 1], counts[:, 1].sum(), counts[box.label].sum()
        boxes += len(clean)
    scores = {
        f"F_beta/{name}": 100 * f_beta(*row)
        for name, row in zip(dataset.classes, totals.tolist(), strict=True)
        if row[2]
    }
    mean = {"F_beta": float(np.mean(list(scores.values())))} if scores else {}
    return mean | {"boxes": boxes} | scores
