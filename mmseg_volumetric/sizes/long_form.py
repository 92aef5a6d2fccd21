"""The long form: one row for each image and class."""

from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.grid import Grid, refuse_too_many
from mmseg_volumetric.sizes.layout import (
    Layout,
    observers,
    remainder_name,
    repeat_advice,
    require_names,
)
from mmseg_volumetric.sizes.lists import MAX_CLASSES
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.text import fold, tidy, unescape


def read_long(
    grid: Grid, names: list[str], columns: tuple[int, int | None, int, int], options: ReadOptions
) -> Layout:
    image, observer, label, size = columns
    sized = grid.cells[:, size] > 0
    require_names(grid, image, sized)
    if (nameless := np.flatnonzero(sized & (grid.cells[:, label] == 0))).size:
        raise InputError(f"{grid.place(nameless[0], label)}: a size without a class.")
    classes, class_of = _long_classes(grid, label, options)
    people = [""] * len(names) if observer is None else observers(grid, observer)
    groups: dict[tuple[str, str], int] = {}
    keys = zip(names, people, strict=True)
    group_of = np.array([groups.setdefault(key, len(groups)) for key in keys])
    refuse_too_many(len(groups) * len(classes), f"{grid.origin}, as images by classes,")
    numbers = grid.rows[:, size]
    first_rows = numbers[np.unique(group_of, return_index=True)[1]]

    listed = np.flatnonzero(class_of >= 0)
    slots = group_of[listed], class_of[listed]
    cells = np.zeros((len(groups), len(classes)), np.int32)
    rows = np.repeat(first_rows[:, None], len(classes), axis=1)
    cells[slots], rows[slots] = grid.cells[listed, size], numbers[listed]
    if (overwritten := listed[rows[slots] != numbers[listed]]).size:
        row = overwritten[0]
        raise InputError(
            f"{grid.place(row, label)}: '{names[row]}' has a size for '{classes[class_of[row]]}' "
            f"in row {rows[group_of[row], class_of[row]]} too. {repeat_advice(observer)}"
        )
    labelled = np.asarray(cells.any(1))
    unit = "fraction" if headings.key(grid.headings[size]) == "fraction" else None
    return Layout(
        Grid(grid.origin, tuple(classes), grid.texts, cells, rows),
        [name for name, _ in groups],
        first_rows.tolist(),
        "percent" if headings.says_percent(grid.headings[size]) else unit,
        [tidy(h) for column, h in enumerate(grid.headings) if column not in columns and tidy(h)],
        _blank_caution(grid, listed[~sized[listed] & labelled[slots[0]]], size, options),
        long=True,
    )


def _blank_caution(
    grid: Grid, blank: NDArray[np.intp], size: int, options: ReadOptions
) -> tuple[str, ...]:
    """A class may be listed with no size because it was seen, but not measured."""
    if options.empty or not blank.size:
        return ()
    return (
        f"{blank.size} rows name a class with no size, such as row {grid.rows[blank[0], size]}. "
        "They count as absent. For a class that is there, write yes.",
    )


def _long_classes(
    grid: Grid, label: int, options: ReadOptions
) -> tuple[list[str], NDArray[np.intp]]:
    """Return the classes, and each row's index among them (-1 if it names none)."""
    known = {fold(name): name for name in options.class_names}
    distinct, first, inverse = np.unique(grid.cells[:, label], True, True)
    keys = [fold(unescape(grid.texts[cell].strip())) for cell in distinct]
    for position in np.argsort(first):
        key, name = keys[position], unescape(tidy(grid.texts[distinct[position]]))
        if not key or key in known:
            continue
        place = grid.place(first[position], label)
        if options.class_names:
            close = get_close_matches(key, known, 1)
            hint = f"Did you mean '{known[close[0]]}'?" if close else "Add it to the class list."
            raise InputError(f"{place}: '{name}' is not a known class. {hint}")
        if len(known) == MAX_CLASSES:
            raise InputError(f"{place}: more than {MAX_CLASSES} classes.")
        known[key] = name
    if (remainder := fold(remainder_name(options))) not in keys:  # The reader adds it.
        known.pop(remainder, None)
    order = {key: index for index, key in enumerate(known)}
    return list(known.values()), np.array([order.get(key, -1) for key in keys])[inverse]
