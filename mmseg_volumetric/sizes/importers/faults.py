"""Checking shapes against their images, and reporting every fault at once."""

from math import isfinite

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.images import MAX_PIXELS
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.shapes import Box, Shape, extent

_SHOWN = 20


def settle_faults(export: Export, skip_bad: bool) -> None:
    """Cut boxes to their images. Raise for all faults, or leave out the answers that have any."""
    cut = []
    for answer in export.answers:
        if answer.shapes and (fault := _size_fault(answer)):
            answer.faults.append(f"{answer.place}: {fault}")
            continue
        for index, (shape, place) in enumerate(answer.shapes):
            left, top, right, bottom = extent(shape)
            if 0 <= left < right <= answer.width and 0 <= top < bottom <= answer.height:
                continue
            if fault := _shape_fault(shape, answer.width, answer.height):
                answer.faults.append(f"{place}: {fault}")
            elif isinstance(shape, Box):
                inside = _cut(shape, answer.width, answer.height)
                # Writers that count from 0, or round, miss the edge by a pixel.
                if max(abs(a - b) for a, b in zip(extent(shape), extent(inside), strict=True)) > 1:
                    cut.append(place)
                answer.shapes[index] = inside, place
    export.caution("Boxes that reach outside their image were cut to it", cut)

    faults = [fault for answer in export.answers for fault in answer.faults]
    if not faults:
        return
    listed = faults[:_SHOWN] + [f"... and {len(faults) - _SHOWN} more."] * (len(faults) > _SHOWN)
    sound = [answer for answer in export.answers if not answer.faults]
    if not (skip_bad and sound):
        advice = ["To leave out the images with faults, pass --skip-bad."] * bool(sound)
        raise InputError((" " if len(faults) == 1 else "\n  ").join(listed + advice))
    count = len(export.answers) - len(sound)
    export.cautions.append("\n  ".join([f"Left out for their faults: {count}", *listed]))
    export.answers = sound


def _size_fault(answer: Answer) -> str | None:
    if min(answer.width, answer.height) <= 0:
        return "the image's size is missing. Pass --images, to take it from the image."
    if answer.width * answer.height > MAX_PIXELS:
        return f"the image has more than {MAX_PIXELS // 10**6} million pixels."
    return None


def _shape_fault(shape: Shape, width: int, height: int) -> str | None:
    left, top, right, bottom = edges = extent(shape)
    what = f"the {'box' if isinstance(shape, Box) else 'region'} of '{shape.label}'"
    if not all(map(isfinite, edges)):
        return f"{what} has a coordinate that is not a number."
    if right < left or bottom < top:
        return f"{what} is inverted: its width or height is negative."
    if right == left or bottom == top:
        return f"{what} is empty."
    outside = right <= 0 or bottom <= 0 or left >= width or top >= height
    # Drawing takes time and memory by a region's whole extent, not by the part that shows.
    vast = right - left > 3 * width or bottom - top > 3 * height
    if outside or (vast and not isinstance(shape, Box)):
        return f"{what} lies outside the image, which is {width} by {height}."
    return None


def _cut(box: Box, width: int, height: int) -> Box:
    return box._replace(
        left=max(box.left, 0.0),
        top=max(box.top, 0.0),
        right=min(box.right, float(width)),
        bottom=min(box.bottom, float(height)),
    )
