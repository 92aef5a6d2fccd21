"""OpenCV's GrabCut on one box: the baseline of the Box-to-Tag benchmarks."""

import cv2
import numpy as np

from mmseg_volumetric.methods.box_to_tag.dataset import PixelBox

ITERATIONS = 5
CONTEXT = 0.25  # The ring of sure background, as a share of each side of the box.
LEAST_FILL = 0.3
BEST_SEED = 0.32


def grabcut(
    image: np.ndarray, box: PixelBox, seed: float = 0, side: int | None = None
) -> np.ndarray:
    """The object's pixels within the box.

    Args:
        seed: The centre that is sure object, as a share of each side. With none, GrabCut can lose
            the object, so the filled box replaces a result that fills less than `LEAST_FILL`.
        side: Shrink the window to about this many pixels squared. By default, it keeps its own.
    """
    height, width = box.shape
    down, across = round(CONTEXT * height), round(CONTEXT * width)
    top, left = max(0, box.top - down), max(0, box.left - across)
    window = image[top : box.bottom + down, left : box.right + across]
    inside = np.s_[box.top - top : box.bottom - top, box.left - left : box.right - left]
    labels = np.full(window.shape[:2], cv2.GC_BGD, np.uint8)
    labels[inside] = cv2.GC_PR_FGD
    if seed:
        y, x = (round(length * (1 - seed) / 2) for length in box.shape)
        labels[inside][y : height - y, x : width - x] = cv2.GC_FGD
    size, scale = labels.shape[::-1], min(1, (side or np.inf) / labels.size**0.5)
    window = cv2.resize(window, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    labels = cv2.resize(labels, window.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if (labels == cv2.GC_BGD).any():  # A box that fills its image has no background to learn.
        cv2.setRNGSeed(0)
        cv2.grabCut(window, labels, None, None, None, ITERATIONS, cv2.GC_INIT_WITH_MASK)
    pixels = cv2.resize((labels & 1).astype(np.float32), size)[inside] > 0.5
    return pixels if seed else pixels | (pixels.mean() < LEAST_FILL)
