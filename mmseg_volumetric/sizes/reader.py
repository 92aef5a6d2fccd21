"""Reading a size table."""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes import rows
from mmseg_volumetric.sizes.arranging import arrange
from mmseg_volumetric.sizes.cells import ABSENT, UNKNOWN
from mmseg_volumetric.sizes.grid import Grid
from mmseg_volumetric.sizes.layout import BACKGROUND, remainder_name
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.scales import get_scale
from mmseg_volumetric.sizes.sheets import read_grid
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.text import fold
from mmseg_volumetric.sizes.values import (
    Values,
    infer_unit,
    parse_values,
    raise_faults,
    refuse_other_columns,
)


def read_table(path: StrPath, options: ReadOptions | Mapping[str, Any] | None = None) -> SizeTable:
    """Read a CSV, TSV or xlsx size table, wide or long.

    Raises `InputError` for a fault, and where two readings are plausible and no option decides.
    """
    options = ReadOptions.from_dict(options)
    sheet, literal = read_grid(Path(path), options)
    layout = arrange(sheet, options, literal)
    labelled = layout.grid.filled()
    if not labelled.any():
        raise InputError(f"{sheet.origin} lists images, but none has a size yet.")
    grid = layout.grid.take_rows(labelled)

    classes_named = bool(options.class_names) or layout.long or literal
    values, unit_note = read_values(grid, options, layout.unit, classes_named)
    values.sizes[:, 0] = _empty_size(grid, values, options, layout.long)
    labels, rest = values.sizes.take(grid.cells, 1), values.rest[grid.cells]
    if values.rest.any() and (second := rest & (rest.cumsum(1) > 1)).any():
        raise InputError(
            f"{grid.quote_first(second)} is the second in its row; only one is allowed."
        )
    classes, labels, notes = _complete_rows(grid, labels, rest, options, literal)
    notes.insert(0, f"Unit: {unit_note}")
    if layout.ignored:
        notes.append(f"Ignored columns: {', '.join(layout.ignored)}")

    images = list(compress(layout.images, labelled.tolist()))
    numbers = np.array(layout.rows)[labelled]
    distinct = dict.fromkeys(images)
    if len(distinct) < len(images):
        position = {name: index for index, name in enumerate(distinct)}
        image_of = np.array([position[name] for name in images])
        labels = rows.merge_observers(labels, image_of)
        numbers = numbers[np.unique(image_of, return_index=True)[1]]
        notes.append(f"Observers: {len(images)} rows merged, by widest bounds and mean target")
    waiting = dict.fromkeys(compress(layout.images, (~labelled).tolist()))
    return SizeTable(
        images=tuple(distinct),
        classes=classes,
        lower=labels[0],
        upper=labels[1],
        target=labels[2],
        present=labels[3] > 0,
        source=Path(path),
        rows=tuple(numbers.tolist()),
        unlabelled=tuple(name for name in waiting if name and name not in distinct),
        notes=tuple(notes),
        cautions=layout.cautions + _tags_caution(classes, labels, options),
    )


def read_values(
    grid: Grid, options: ReadOptions, stated_unit: str | None, classes_named: bool
) -> tuple[Values, str]:
    """Return what each text means, and the unit in which it was read."""
    scale = None if options.scale is None else get_scale(options.scale)
    codes = scale if scale and scale.codes else None
    unit = options.unit or stated_unit or ("percent" if scale else None)
    values = parse_values(grid, unit or "percent", codes)
    raise_faults(grid, values, classes_named)
    if not classes_named:
        refuse_other_columns(grid, values)
    if unit is None:
        unit = infer_unit(grid, values)
        if unit == "fraction":
            values = parse_values(grid, unit, None)
            raise_faults(grid, values, classes_named)
    return values, f"codes of the scale {codes.name}" if codes else unit


def _tags_caution(
    classes: tuple[str, ...], labels: rows.Labels, options: ReadOptions
) -> tuple[str, ...]:
    if options.background or BACKGROUND in map(fold, classes) or (labels[2] > 0).any():
        return ()
    return (
        "Tags alone cannot show whether these classes fill the images. "
        "Say so with --background none, or name the remainder with --background NAME.",
    )


def _empty_size(grid: Grid, values: Values, options: ReadOptions, long: bool) -> tuple[float, ...]:
    if options.empty is None:
        zeros, empty = (values.sizes[1] == 0)[grid.cells], grid.cells == 0
        if options.background:
            empty[:, [fold(name) == fold(options.background) for name in grid.headings]] = False
        if zeros.any() and empty.any():
            row, column = np.argwhere(empty)[0]
            raise InputError(
                f"{grid.place(row, column)} {'has no size' if long else 'is empty'}, but other "
                f"cells say 0, as in row {grid.rows[zeros][0]}. Say what that means with "
                "--empty absent or --empty unknown."
            )
    return UNKNOWN if options.empty == "unknown" else ABSENT


def _complete_rows(
    grid: Grid, labels: rows.Labels, rest: NDArray[np.bool_], options: ReadOptions, literal: bool
) -> tuple[tuple[str, ...], rows.Labels, list[str]]:
    """Normalise, settle the remainder, and put the classes in channel order."""
    names, notes = list(grid.headings), []
    keys, wanted = [fold(name) for name in names], [fold(name) for name in options.class_names]
    name = remainder_name(options)
    if options.normalise:
        count = rows.normalise(labels, rest, both_ways=not name or fold(name) in keys)
        notes.append(f"Normalised: {count} rows scaled to 100%")
    elif not literal and rows.mostly_over(labels):
        raise InputError(
            f"{grid.origin}: most rows add up to over {1 + rows.CLEAR_MARGIN:.0%}, but each pixel "
            "has one class. For layered cover pass --normalise. If a column is not a class, "
            "name the classes with --classes."
        )

    open_rows = ~rest.any(1)
    evident = not literal and open_rows.all() and rows.mostly_short(labels)
    if fold(name) in keys:
        column = keys.index(fold(name))
        if options.background or evident:
            blank = (grid.cells[:, column] == 0) | np.isnan(labels[2, :, column])
            rest[:, column] |= blank & open_rows
    elif name and (options.background or fold(name) in wanted or evident):
        names, keys = [name, *names], [fold(name), *keys]
        labels = np.pad(labels, ((0, 0), (0, 0), (1, 0)))
        rest = np.column_stack([open_rows, rest])
    rows.fill_rest(labels, rest)
    takers = ", ".join(names[column] for column in np.flatnonzero(rest.any(0)))
    notes.insert(0, f"Remainder: {takers or 'none'}")

    if wanted:
        spelling = dict(zip(wanted, options.class_names, strict=True))
        order = [0] * (keys[0] not in wanted) + [keys.index(key) for key in wanted]
        names = [spelling.get(keys[column], names[column]) for column in order]
        if order != sorted(order):
            labels = labels[:, :, order]
    return tuple(names), np.ascontiguousarray(labels), notes
