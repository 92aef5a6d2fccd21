"""Keeping size labels true of a crop."""

from copy import copy
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from numpy.typing import NDArray


def widen(sizes: dict[str, NDArray], kept: float) -> dict[str, NDArray]:
    """One image's `gt_sizes`, for a crop that holds the share `kept` of it.

    The part that was cut off may have held all of a class, or none of it.
    """
    if kept >= 1:
        return sizes
    lower = np.maximum(0, (sizes["lower"] - (1 - kept)) / kept)
    upper = np.minimum(1, sizes["upper"] / kept)
    # The margin stops a rounding error from proving a class present.
    present = lower > 1e-6 / kept
    target = np.where(upper == 0, 0, np.nan)
    return dict(lower=np.minimum(lower, upper), upper=upper, target=target, present=present)


class WideningCrop(BaseTransform):
    """Runs a stock crop, and widens the bounds by the area that it took away."""

    def __init__(self, crop: Any) -> None:
        self.crop = crop
        # `cat_max_ratio` chooses among crops by their mask.
        self.blind_crop = copy(crop)
        self.blind_crop.cat_max_ratio = 1.0

    def transform(self, results: dict) -> dict:
        before = np.prod(results["img"].shape[:2])
        results = (self.crop if "gt_seg_map" in results else self.blind_crop)(results)
        if "gt_sizes" in results:
            kept = float(np.prod(results["img"].shape[:2]) / before)
            results["gt_sizes"] = widen(results["gt_sizes"], kept)
        return results
