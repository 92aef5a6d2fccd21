"""Checking a whole set of masks before anything depends on them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images.decoding import image_size
from mmseg_volumetric.images.masks import VOID, Colours, read_mask
from mmseg_volumetric.images.scores import count_values


class MaskCounts(NamedTuple):
    """Pixels of each class (masks, classes), void pixels (masks,), and warnings to show."""

    pixels: NDArray[np.int64]
    void: NDArray[np.int64]
    warnings: tuple[str, ...]


def check_masks(
    pairs: Iterable[tuple[StrPath | None, StrPath]],
    classes: Sequence[str],
    *,
    value_map: Mapping[int, int] | None = None,
    reduce_zero_label: bool = False,
    colours: Colours | None = None,
) -> MaskCounts:
    """Read every mask of the (image or None, mask) pairs, and count its pixels.

    Raises `InputError` for whatever `read_mask` refuses, for a mask whose size is not its
    image's, and for a set of 0/255 masks, whose objects would otherwise count as void.
    """
    pixels, void = [], []
    for image, path in pairs:
        mask = read_mask(
            path,
            len(classes),
            value_map=value_map,
            reduce_zero_label=reduce_zero_label,
            colours=colours,
        )
        if image is not None:
            _check_size(image, path, mask.shape)
        histogram = count_values(mask)
        pixels.append(histogram[: len(classes)].copy())
        void.append(histogram[VOID])
    if not pixels:
        raise InputError("There are no masks to read.")
    seen = np.sum(pixels, axis=0) > 0
    if any(void) and not seen[1:].any() and not value_map and (len(classes) > 1 or not seen[0]):
        raise InputError(
            f"{path} and the other masks hold only 0 and {VOID}, and {VOID} means void. "
            f"If it marks the object, pass --value-map {VOID}=1."
        )
    warnings = []
    if unseen := [name for name, found in zip(classes, seen, strict=True) if not found]:
        warnings.append(
            f"No mask holds {', '.join(unseen)}. Check the class order and the mask values."
        )
    if reduce_zero_label and np.sum(void) > np.sum(pixels) / 3:
        warnings.append(
            "With zero reduced to void, over a quarter of all pixels are void. If 0 is a real "
            "background, keep it as a class: sizes are shares of the pixels that are not void."
        )
    return MaskCounts(np.array(pixels), np.array(void), tuple(warnings))


def _check_size(image: StrPath, mask: StrPath, shape: tuple[int, ...]) -> None:
    height, width = image_size(image)
    if shape != (height, width):
        advice = "Each mask needs its image's size."
        if shape == (width, height):
            advice = (
                "The sides are swapped. Files are turned upright by their EXIF tags, so the "
                "mask must fit the image as a photo viewer shows it."
            )
        raise InputError(
            f"{mask} is {shape[1]}x{shape[0]}, but {image} is {width}x{height}. {advice}"
        )
