"""Reading a mask file as class indices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images.decoding import open_image, orientation, upright
from mmseg_volumetric.images.scores import count_values

VOID = 255
VOID_COLOUR = (224, 224, 192)

Colours = Sequence[Sequence[int]] | NDArray[np.uint8]


def read_mask(
    path: StrPath,
    num_classes: int,
    *,
    value_map: Mapping[int, int] | None = None,
    reduce_zero_label: bool = False,
    colours: Colours | None = None,
) -> NDArray[np.uint8]:
    """Return upright class indices (height, width), with 255 for void.

    Args:
        value_map: File values and the indices that they stand for, such as {255: 1}.
        reduce_zero_label: As in MMSeg, 0 is void and the classes start at 1. It applies to the
            values that `value_map` does not name.
        colours: Each class's RGB colour, for masks stored in colour. Palette and grey files
            that show other colours too are read by index.
    """
    if not 0 < num_classes <= VOID:
        raise InputError(f"Masks can hold 1 to {VOID} classes, not {num_classes}.")
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(
                f"{path} is a JPEG, which changes pixel values. Export the mask again as PNG."
            )
        tag = orientation(image)
        image.info.pop("transparency", None)
        coloured = len(image.getbands()) >= 3
        # PNG optimisers turn colour masks into palette or grey files, with indices of their own.
        if colours is not None and (coloured or _shows_only(image, colours[:num_classes])):
            rgb = np.asarray(image.convert("RGB"))
            return upright(_by_colour(rgb, colours[:num_classes], path), tag)
        if coloured:
            values = _grey_levels(np.asarray(image.convert("RGB")), path)
        elif image.mode == "1":
            values = np.asarray(image.convert("L")) // 255
        else:
            values = np.atleast_3d(np.asarray(image))[..., 0]
    return upright(_remap(values, num_classes, value_map or {}, reduce_zero_label, path), tag)


def _remap(
    values: NDArray[Any],
    num_classes: int,
    value_map: Mapping[int, int],
    reduce_zero_label: bool,
    path: StrPath,
) -> NDArray[np.uint8]:
    if values.dtype != np.uint8:
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.uint16)
        if (whole != values).any():
            raise InputError(f"{path} holds values that are not whole numbers from 0 to 65535.")
        values = whole
    elif not (value_map or reduce_zero_label) and (values + 1).max() <= num_classes:
        return values  # Only indices and void, which the addition wraps to 0.
    seen = np.flatnonzero(count_values(values, int(values.max()) + 1)).tolist()
    indices = {value: value for value in seen}
    if reduce_zero_label:
        indices = {value: VOID if value in (0, VOID) else value - 1 for value in seen}
    # A map that has been through JSON has strings for keys.
    indices |= {int(value): int(index) for value, index in value_map.items()}
    stray = [v for v in seen if indices[v] != VOID and not 0 <= indices[v] < num_classes]
    if stray:
        shown = ", ".join(map(str, stray[:8])) + (", ..." if len(stray) > 8 else "")
        raise InputError(
            f"{path} holds values that are no class: {shown}. With {num_classes} classes the "
            f"indices are 0 to {num_classes - 1}, and {VOID} is void. Check the class list, or "
            "translate the values with --value-map or --reduce-zero-label."
        )
    lookup = np.zeros(seen[-1] + 1, np.uint8)
    lookup[seen] = [indices[value] for value in seen]
    return lookup[values]


def _grey_levels(rgb: NDArray[np.uint8], path: StrPath) -> NDArray[np.uint8]:
    if (rgb != rgb[..., :1]).any():
        raise InputError(
            f"{path} is a colour image, not a map of class indices. Give each class's colour "
            f"with --palette. Its colours: {_list_colours(_pack(rgb))}."
        )
    return rgb[..., 0]


def _shows_only(image: Image.Image, colours: Colours) -> bool:
    if image.mode not in ("1", "L", "P"):
        return False
    shown = {colour for _, colour in image.convert("RGB").getcolors() or ()}
    return shown <= {VOID_COLOUR, *map(tuple, colours)}


def _by_colour(rgb: NDArray[np.uint8], colours: Colours, path: StrPath) -> NDArray[np.uint8]:
    packed = _pack(rgb)
    known = packed == _pack(np.array(VOID_COLOUR))
    mask = np.full(packed.shape, VOID, np.uint8)
    for index, colour in enumerate(_pack(np.asarray(colours))):
        here = packed == colour
        mask[here] = index
        known |= here
    if not known.all():
        raise InputError(
            f"{path} holds colours that the palette lacks: {_list_colours(packed[~known])}. "
            "Blended colours come from smoothed edges; export the mask without smoothing."
        )
    return mask


def _pack(rgb: NDArray[Any]) -> NDArray[np.int32]:
    red, green, blue = np.moveaxis(rgb.astype(np.int32), -1, 0)
    return red << 16 | green << 8 | blue


def _list_colours(packed: NDArray[np.int32]) -> str:
    colours, counts = np.unique(packed, return_counts=True)
    shown = ", ".join(f"#{colour:06x}" for colour in colours[np.argsort(-counts)[:8]])
    return shown + (f" and {len(colours) - 8} more" if len(colours) > 8 else "")
