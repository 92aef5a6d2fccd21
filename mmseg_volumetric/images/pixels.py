"""Reading any image as 8-bit RGB."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images.decoding import open_image, orientation, upright

_RANGE_SAMPLE = 100


def read_image(
    path: StrPath, *, value_range: Sequence[float] | None = None, min_size: int | None = None
) -> NDArray[np.uint8]:
    """Return upright RGB pixels (height, width, 3). Transparency is dropped.

    Args:
        value_range: The values that become 0 and 255 in a file of more than 8 bits; take it from
            `intensity_range`. Without it each such image is scaled by itself.
        min_size: Lets a JPEG decode at a half, quarter or eighth of its size, as long as both
            sides keep at least this many pixels.
    """
    with open_image(path) as image:
        tag = orientation(image)
        if _is_deep(image):
            return upright(_to_bytes(_deep_pixels(image, path), value_range), tag)
        if min_size:
            image.draft("RGB", (min_size, min_size))
        image.info.pop("transparency", None)
        return upright(np.asarray(image.convert("RGB")), tag)


def intensity_range(paths: Iterable[StrPath]) -> tuple[float, float] | None:
    """Return one `value_range` for a data set, or None if all its images have 8 bits.

    It spans the 0.1th to the 99.9th percentile of up to 100 evenly spread images, so that a few
    hot pixels do not darken the rest.
    """
    deep = []
    for path in paths:
        with open_image(path) as image:
            if _is_deep(image):
                deep.append(path)
    ends = []
    for path in deep[:: max(1, -(-len(deep) // _RANGE_SAMPLE))]:
        with open_image(path) as image:
            values = _deep_pixels(image, path)
        step = max(1, min(values.shape[:2]) // 512)
        values = values[::step, ::step]
        if (values := values[np.isfinite(values)]).size:
            ends.append(np.percentile(values, (0.1, 99.9)))
    if not ends:
        return None
    low, high = float(np.min(ends)), float(np.max(ends))
    return (low, high) if high > low else (min(low, 0.0), max(high, 0.0) + 1)


def _is_deep(image: ImageFile) -> bool:
    if image.mode[0] in "IF":
        return True
    if isinstance(image, TiffImageFile):
        return image.mode.startswith("RGB") and max(image.tag_v2[BITSPERSAMPLE]) > 8
    return image.format == "PNG" and ";16" in str(image.tile[0][3])


def _deep_pixels(image: ImageFile, path: StrPath) -> NDArray[Any]:
    if image.mode[0] in "IF":
        return np.asarray(image)[..., None]
    # Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit data.
    import cv2

    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{path} cannot be read: its 16-bit colour data is damaged.")
    return np.atleast_3d(pixels)[..., 2::-1]


def _to_bytes(values: NDArray[Any], value_range: Sequence[float] | None) -> NDArray[np.uint8]:
    low, high = _own_range(values) if value_range is None else value_range
    scaled = (values.astype(np.float32) - low) * (255 / (high - low))
    levels = np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)
    return np.broadcast_to(levels, (*levels.shape[:2], 3))


def _own_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=1))
    if values.dtype.kind == "f":
        return low, high
    return low, 2 ** max(8, int(high).bit_length()) - 1
