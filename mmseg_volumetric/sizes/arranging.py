"""Finding a sheet's image column, its data rows and its form."""

import re

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.images.listing import IMAGE_SUFFIXES
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.grid import Grid
from mmseg_volumetric.sizes.layout import Layout
from mmseg_volumetric.sizes.long_form import read_long
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.text import fold, unescape
from mmseg_volumetric.sizes.wide_form import read_wide


def arrange(grid: Grid, options: ReadOptions, literal: bool) -> Layout:
    image = 0 if literal else _image_column(grid, options)
    grid = grid.take_rows(_data_rows(grid, image, literal))
    if not len(grid.cells):
        raise InputError(f"{grid.origin} has headings but no rows.")
    names = list(map(unescape, grid.column(image)))
    if literal:
        return read_wide(grid, names, image, None, options, literal)
    # A class named in --classes keeps its column, whatever else the word could mean.
    taken = {fold(name) for name in options.class_names}
    free = ["" if fold(heading) in taken else heading for heading in grid.headings]
    observer = headings.find(free, headings.OBSERVER)
    label, size = headings.find(free, headings.CLASS), headings.find(free, headings.SIZE)
    if label is not None and size is not None:
        return read_long(grid, names, (image, observer, label, size), options)
    return read_wide(grid, names, image, observer, options, literal)


def _image_column(grid: Grid, options: ReadOptions) -> int:
    if options.image_column:
        column = headings.find(grid.headings, [headings.key(options.image_column)])
        if column is None:
            raise InputError(
                f"{grid.origin} has no column '{options.image_column}': {', '.join(grid.headings)}."
            )
        return column
    if (column := headings.find(grid.headings, headings.IMAGE)) is not None:
        return column
    if any(_is_file(heading) or re.fullmatch(r"[-<>\d.,]+%", heading) for heading in grid.headings):
        raise InputError(f"{grid.origin} has no row of headings, such as image,cat,dog.")
    for column, cells in enumerate(grid.cells[:20].T):
        if any(_is_file(grid.texts[cell]) for cell in cells):
            return column
    if (column := headings.find(grid.headings, headings.WEAK_IMAGE)) is not None:
        return column
    column = int(grid.cells.any(0).argmax())
    if any(grid.texts[cell].strip().endswith("%") for cell in grid.cells[:20, column]):
        raise InputError(f"{grid.origin} has no column of image names. Head it 'image'.")
    return column


def _is_file(text: str) -> bool:
    return text.strip().lower().endswith(IMAGE_SUFFIXES)


def _data_rows(grid: Grid, image: int, literal: bool) -> NDArray[np.bool_]:
    """Mark the rows to read: not blank ones, units, repeated headings, or totals at the foot."""
    keep = grid.filled()
    if literal or not keep.any():
        return keep
    first = grid.cells[keep.argmax()]
    if not first[image] and not any(c.isalnum() for cell in first for c in grid.texts[cell]):
        keep[keep.argmax()] = False
    heading = grid.headings[image]
    if heading and heading in grid.texts:
        for row in np.flatnonzero(grid.cells[:, image] == grid.texts.index(heading)):
            keep[row] = tuple(grid.texts[cell] for cell in grid.cells[row]) != grid.headings
    for row in np.flatnonzero(keep)[::-1]:
        texts = [grid.texts[cell] for cell in grid.cells[row] if cell]
        name = grid.texts[grid.cells[row, image]] or texts[0]
        if headings.key(name).rstrip(":") in headings.SUMMARY:
            keep[row] = False
        elif len(texts) > 1:
            break
    return keep
