"""The wide form: one row for each image, and one column for each class."""

from dataclasses import replace

import numpy as np

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.grid import Grid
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


def read_wide(
    grid: Grid,
    names: list[str],
    image: int,
    observer: int | None,
    options: ReadOptions,
    literal: bool,
) -> Layout:
    titles = [unescape(tidy(h)) if literal else headings.class_name(h) for h in grid.headings]
    others = [
        column
        for column, title in enumerate(titles)
        if column not in (image, observer) and (title or grid.cells[:, column].any())
    ]
    columns = _class_columns(grid, titles, others, options)
    sizes = replace(grid, headings=tuple(titles)).take_columns(columns)
    sized = sizes.filled()
    require_names(grid, image, sized)
    keys = names if observer is None else list(zip(names, observers(grid, observer), strict=True))
    rows = grid.rows[:, image].tolist()
    if len(set(keys)) < len(keys):
        first: dict[object, int] = {}
        for row in np.flatnonzero(sized).tolist():
            if (earlier := first.setdefault(keys[row], row)) != row:
                raise InputError(
                    f"{grid.place(row, image)}: '{names[row]}' is in row {rows[earlier]} too. "
                    + repeat_advice(observer)
                )
    percent = not literal and any(headings.says_percent(grid.headings[c]) for c in columns)
    ignored = {c: titles[c] or f"column {c + 1}" for c in others if c not in columns}
    return Layout(
        sizes,
        names,
        rows,
        "percent" if percent else None,
        list(ignored.values()),
        tuple(
            f"The column '{title}' holds sizes but is not in the class list, so it is ignored."
            for column, title in ignored.items()
            if headings.key(title) not in headings.SUMMARY
            and any("%" in grid.texts[cell] for cell in np.unique(grid.cells[:, column]))
        ),
    )


def _class_columns(
    grid: Grid, titles: list[str], others: list[int], options: ReadOptions
) -> list[int]:
    wanted = {fold(name): name for name in options.class_names}
    found: dict[str, int] = {}
    for column in others:
        key = fold(titles[column])
        if fold(grid.headings[column]) in wanted:
            key = fold(grid.headings[column])
            titles[column] = wanted[key]
        if wanted and key not in wanted:
            continue
        if not key:
            raise InputError(
                f"{grid.origin}: column {column + 1} has values but no heading. Give it one, "
                "or name the classes with --classes."
            )
        if found.setdefault(key, column) != column:
            raise InputError(
                f"{grid.origin}: the class '{titles[column]}' heads both column "
                f"{found[key] + 1} and column {column + 1}."
            )
    spare = [titles[column] for column in others if column not in found.values()]
    for key, name in wanted.items():
        if key not in found and key != fold(remainder_name(options)):
            raise InputError(
                f"{grid.origin} has no column for the class '{name}'."
                + (f" Columns that are no known class: {', '.join(spare)}." if spare else "")
                + f" If it is what the other classes leave, pass --background '{name}'."
            )
    if not 0 < len(found) <= MAX_CLASSES:
        raise InputError(f"{grid.origin} needs 1 to {MAX_CLASSES} class columns, not {len(found)}.")
    return list(found.values())
