"""From the segmented boxes of an image to its pseudo mask."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.images import VOID
from mmseg_volumetric.methods.box_to_tag.dataset import PixelBox

# For each rule, whether what the nets call background inside a box is void.
RULES = {"overlap-void": False, "overlap-back-void": True}


def merge_boxes(
    shape: Sequence[int],
    boxes: Sequence[PixelBox],
    objects: Iterable[NDArray[np.bool_]],
    rule: str,
    background: int = 0,
) -> NDArray[np.uint8]:
    """Outside all boxes is background, and a pixel that two classes claim is void."""
    mask, boxed = np.full(shape, background, np.uint8), np.zeros(shape, bool)
    for box, pixels in zip(boxes, objects, strict=True):
        part = mask[box.window]
        contested = (part != background) & (part != box.label)
        part[pixels] = box.label
        part[pixels & contested] = VOID
        boxed[box.window] = True
    if RULES[rule]:
        mask[boxed & (mask == background)] = VOID
    return mask
