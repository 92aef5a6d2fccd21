"""Checking a size table, alone and against its images and masks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import image_size, match_images
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.reader import read_table
from mmseg_volumetric.sizes.table import SizeTable


def check(
    sizes: StrPath,
    images: StrPath | None = None,
    options: ReadOptions | Mapping[str, Any] | None = None,
) -> SizeTable:
    """Read a table as training would, and return it. Raises `InputError` for any fault.

    Args:
        images: A folder in which each row must have one image with a readable header.
    """
    table = read_table(sizes, options)
    if images is not None:
        for path in match_images(table.images, images, source=sizes, rows=table.rows):
            image_size(path)
    return table


def check_class_order(table: SizeTable, pixels: NDArray[np.int64]) -> None:
    """Stop if mask indices clearly follow another class order than the table's.

    Args:
        pixels: Pixel counts (masks, classes) from `check_masks`. The masks may be of other
            images than the table's, so only the classes' mean sizes are compared.
    """
    sized = ~np.isnan(table.target).any(1)
    labelled = pixels[pixels.any(1)]
    if min(sized.sum(), len(labelled)) < 10:
        return
    lower, upper = table.lower[sized].mean(0), table.upper[sized].mean(0)
    shares = (labelled / labelled.sum(1, keepdims=True)).mean(0)

    def gaps(shares: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.abs(shares - shares.clip(lower, upper))

    # The best order pairs the largest class of the table with the largest of the masks, and so on.
    best = np.argsort(shares)[np.argsort(np.argsort(lower + upper))]
    if gaps(shares).sum() > 0.25 + 3 * gaps(shares[best]).sum():
        worst = int(gaps(shares).argmax())
        raise InputError(
            f"{table.source or 'The table'} gives '{table.classes[worst]}' "
            f"{table.target[sized, worst].mean():.0%} of the average image, but its index {worst} "
            f"covers {shares[worst]:.0%} of the masks, and index {best[worst]} covers "
            f"{shares[best[worst]]:.0%}. List the classes in the order of the mask indices, "
            "with --classes."
        )
