"""Finding the images, observers and class columns of a wide or long sheet."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.images.listing import IMAGE_SUFFIXES
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.grid import Grid
from mmseg_volumetric.sizes.lists import MAX_CLASSES
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.text import fold, tidy, unescape

BACKGROUND = "background"


@dataclass(frozen=True, eq=False)
class Layout:
    """One row for each image and observer, and one column for each class.

    Attributes:
        grid: The size cells, headed by class names.
        images: Each row's image. Names repeat only where there are several observers.
        rows: Each row's number in the file.
        unit: The unit that the headings state, if any.
        ignored: The headings of columns that are no class.
        long: Whether the file gave one row for each image and class.
    """

    grid: Grid
    images: list[str]
    rows: list[int]
    unit: str | None
    ignored: list[str]
    long: bool = False


def arrange(grid: Grid, options: ReadOptions, literal: bool) -> Layout:
    image = 0 if literal else _image_column(grid, options)
    grid = grid.take_rows(_data_rows(grid, image, literal))
    if not len(grid.cells):
        raise InputError(f"{grid.origin} has headings but no rows.")
    names = [unescape(name) for name in grid.column(image)]
    if literal:
        return _wide(grid, names, image, None, options, literal)
    # A class named in --classes keeps its column, whatever else the word could mean.
    taken = {fold(name) for name in options.class_names}
    free = ["" if fold(heading) in taken else heading for heading in grid.headings]
    observer = headings.find(free, headings.OBSERVER)
    label, size = headings.find(free, headings.CLASS), headings.find(free, headings.SIZE)
    if label is not None and size is not None:
        return _long(grid, names, (image, observer, label, size), options)
    return _wide(grid, names, image, observer, options, literal)


def remainder_name(options: ReadOptions) -> str:
    return options.background or BACKGROUND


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
    column = headings.find(grid.headings, headings.WEAK_IMAGE)
    return int(grid.cells.any(0).argmax()) if column is None else column


def _is_file(text: str) -> bool:
    return text.strip().lower().endswith(IMAGE_SUFFIXES)


def _data_rows(grid: Grid, image: int, literal: bool) -> np.ndarray:
    """Mark the rows to read: not blank ones, repeated headings, or totals at the foot."""
    keep = grid.cells.any(1)
    if literal:
        return keep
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


def _wide(
    grid: Grid,
    names: list[str],
    image: int,
    observer: int | None,
    options: ReadOptions,
    literal: bool,
) -> Layout:
    titles = [unescape(tidy(h)) if literal else headings.class_name(h) for h in grid.headings]
    used = grid.cells.any(0)
    others = [
        column
        for column, title in enumerate(titles)
        if column not in (image, observer) and (title or used[column])
    ]
    columns = _class_columns(grid, titles, others, options)
    sized = grid.cells[:, columns].any(1)
    _require_names(grid, image, sized)
    keys = names if observer is None else list(zip(names, grid.column(observer), strict=True))
    rows = grid.rows[:, image].tolist()
    if len(set(keys)) < len(keys):
        first: dict[object, int] = {}
        for row in np.flatnonzero(sized):
            if (earlier := first.setdefault(keys[row], row)) != row:
                raise InputError(
                    f"{grid.place(row, image)}: '{names[row]}' is in row {rows[earlier]} too. "
                    + _repeat_advice(observer)
                )
    percent = not literal and any(headings.says_percent(grid.headings[c]) for c in columns)
    return Layout(
        replace(grid, headings=tuple(titles)).take_columns(columns),
        names,
        rows,
        "percent" if percent else None,
        [titles[c] or f"column {c + 1}" for c in others if c not in columns],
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


def _long(
    grid: Grid, names: list[str], columns: tuple[int, int | None, int, int], options: ReadOptions
) -> Layout:
    image, observer, label, size = columns
    sized = grid.cells[:, size] > 0
    _require_names(grid, image, sized)
    if (nameless := np.flatnonzero(sized & (grid.cells[:, label] == 0))).size:
        raise InputError(f"{grid.place(nameless[0], label)}: a size without a class.")
    classes, class_of = _long_classes(grid, label, options)
    observers = [""] * len(names) if observer is None else grid.column(observer)
    groups: dict[tuple[str, str], int] = {}
    keys = zip(names, observers, strict=True)
    group_of = np.array([groups.setdefault(key, len(groups)) for key in keys])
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
            f"in row {rows[group_of[row], class_of[row]]} too. {_repeat_advice(observer)}"
        )
    unit = "fraction" if headings.key(grid.headings[size]) == "fraction" else None
    return Layout(
        Grid(grid.origin, tuple(classes), grid.texts, cells, rows),
        [name for name, _ in groups],
        first_rows.tolist(),
        "percent" if headings.says_percent(grid.headings[size]) else unit,
        [tidy(h) for column, h in enumerate(grid.headings) if column not in columns and tidy(h)],
        long=True,
    )


def _long_classes(grid: Grid, label: int, options: ReadOptions) -> tuple[list[str], np.ndarray]:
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
    if (remainder := fold(remainder_name(options))) not in keys:
        known.pop(remainder, None)
    order = {key: index for index, key in enumerate(known)}
    return list(known.values()), np.array([order.get(key, -1) for key in keys])[inverse]


def _require_names(grid: Grid, image: int, sized: np.ndarray) -> None:
    if (nameless := np.flatnonzero(sized & (grid.cells[:, image] == 0))).size:
        raise InputError(f"{grid.place(nameless[0], image)}: sizes without an image name.")


def _repeat_advice(observer: int | None) -> str:
    if observer is None:
        return "Remove one, or add a column 'observer' to merge several people's estimates."
    return "Both have the same observer; remove one."
