"""Making masks visible."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mmseg_volumetric.files import StrPath, atomic_path
from mmseg_volumetric.images.masks import VOID, VOID_COLOUR
from mmseg_volumetric.images.pixels import read_image


def palette(num_classes: int) -> NDArray[np.uint8]:
    """Return PASCAL VOC's colours (classes, 3). Index 255 has its colour for void."""
    # The index's bits are dealt out to red, green and blue in turn, from the top bit down.
    bits = np.arange(num_classes)[:, None] >> np.arange(9) & 1
    colours = (bits.reshape(-1, 3, 3) * [[128], [64], [32]]).sum(1).astype(np.uint8)
    colours[VOID : VOID + 1] = VOID_COLOUR
    return colours


def write_mask(path: StrPath, mask: NDArray[Any]) -> None:
    """Save class indices (height, width) as a palette PNG, which viewers show in colour."""
    if mask.ndim != 2 or mask.min() < 0 or mask.max() > VOID:
        raise ValueError(f"A mask is a 2-D array of indices from 0 to {VOID}.")
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette(palette(VOID + 1).tobytes())
    with atomic_path(path) as draft:
        image.save(draft, "PNG")


def overlay(
    image: NDArray[np.uint8], mask: NDArray[Any], opacity: float = 0.5
) -> NDArray[np.uint8]:
    """Return the RGB `image` tinted with each class's colour."""
    if image.shape[:2] != mask.shape:
        raise ValueError(f"The image is {image.shape[:2]}, but the mask is {mask.shape}.")
    tint = Image.fromarray(palette(VOID + 1)[mask])
    return np.array(Image.blend(Image.fromarray(image), tint, opacity))


def preview(
    path: StrPath, mask: NDArray[np.uint8] | None, side: int, value_range: Sequence[float] | None
) -> Image.Image:
    """Return an image file shrunk to fit a square, and tinted with its mask if one is given."""
    image = Image.fromarray(read_image(path, value_range=value_range, min_size=side))
    image.thumbnail((side, side))
    if mask is None:
        return image
    small = Image.fromarray(mask).resize(image.size, Image.Resampling.NEAREST)
    return Image.fromarray(overlay(np.asarray(image), np.asarray(small)))
