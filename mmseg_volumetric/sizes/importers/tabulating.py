"""From checked answers to a size table."""

from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import rows
from mmseg_volumetric.sizes.cells import ABSENT
from mmseg_volumetric.sizes.grid import Grid, build_grid
from mmseg_volumetric.sizes.importers.answers import TAG, Answer, Export
from mmseg_volumetric.sizes.importers.coverage import measure
from mmseg_volumetric.sizes.importers.shapes import is_loose
from mmseg_volumetric.sizes.layout import remainder_name
from mmseg_volumetric.sizes.lists import class_names
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.reader import read_values
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.text import fold


@dataclass(frozen=True, eq=False)
class _AnswerGrid(Grid):
    """Stated sizes as a sheet, so that a table's rules for units and codes apply to them."""

    places: tuple[str, ...] = ()

    def place(self, row: int, column: int) -> str:
        return f"{self.places[row]}, class '{self.headings[column]}'"


def tabulate(export: Export, options: ReadOptions, min_fill: float) -> SizeTable:
    answers = [answer for answer in export.answers if answer.done]
    unlabelled = InputError(f"{export.answers[0].place}: no image is labelled, here or further on.")
    if not answers or not export.classes:
        raise unlabelled
    name = remainder_name(options)
    listed = next((c for c in export.classes if fold(c) == fold(name)), None)
    name = listed or name
    classes = class_names([name] * bool(name and not listed) + export.classes)
    labels, rest, given, notes = _stated(answers, classes, options)
    drawn = _add_drawn(labels, rest, given, answers, classes, name, min_fill)
    if any(is_loose(shape) for answer in answers for shape, _ in answer.shapes):
        notes.append(f"Boxes: a class fills {min_fill:.0%} to 100% of its boxes")

    if name and not listed:
        uncovered = labels[1, drawn, 0].any() or any(a.shapes for a in compress(answers, ~drawn))
        evident = not rest.any() and rows.mostly_short(labels[:, :, 1:])
        if not (options.background or uncovered or evident):
            name, classes, labels, rest = "", classes[1:], labels[:, :, 1:], rest[:, 1:]
    if name:
        column = classes.index(name)
        rest[:, column] |= ~rest.any(1) & ~drawn & ~(given & ~np.isnan(labels[2]))[:, column]
    rows.fill_rest(labels, rest)
    notes.append(f"Remainder: {name or 'none'}")

    # With no remainder, an answer that finds nothing cannot be true of any image.
    keep = labels[1].any(1)
    answers = list(compress(answers, keep))
    if not answers:
        raise unlabelled
    images = {image: i for i, image in enumerate(dict.fromkeys(a.image for a in answers))}
    labels = labels[:, keep]
    if len(images) < len(answers):
        _refuse_namesakes(answers)
        labels = rows.merge_observers(labels, np.array([images[a.image] for a in answers]))
        notes.append(f"Annotators: {len(answers)} answers merged, by widest bounds and mean target")
    return SizeTable(
        tuple(images),
        classes,
        labels[0],
        labels[1],
        labels[2],
        labels[3] > 0,
        unlabelled=tuple(dict.fromkeys(a.image for a in export.answers if a.image not in images)),
        notes=(*export.notes, *notes),
        cautions=tuple(export.cautions),
    )


def _stated(
    answers: list[Answer], classes: tuple[str, ...], options: ReadOptions
) -> tuple[rows.Labels, NDArray[np.bool_], NDArray[np.bool_], list[str]]:
    """Return the labels, the cells that say `rest`, the cells that say anything, and notes."""
    sheet = build_grid(answers[0].place, classes, (_cells(a, classes) for a in answers), 1)
    grid = _AnswerGrid(**vars(sheet), places=tuple(answer.place for answer in answers))
    values, unit = read_values(grid, options, None, classes_named=True)
    values.sizes[:, 0] = ABSENT
    rest = values.rest[grid.cells]
    if (second := rest & (rest.cumsum(1) > 1)).any():
        raise InputError(f"{grid.quote_first(second)} is the second; only one class can take it.")
    notes = [f"Unit: {unit}"] * bool(values.bare.any())
    return values.sizes.take(grid.cells, 1), rest, grid.cells > 0, notes


def _cells(answer: Answer, classes: tuple[str, ...]) -> list[str]:
    cells: dict[str, str] = {}
    for label, text in answer.stated:
        if cells.get(label, TAG) == TAG:
            cells[label] = text
        elif text not in (TAG, cells[label]):
            raise InputError(f"{answer.place}: '{label}' has two sizes: {cells[label]} and {text}.")
    return list(map(cells.get, classes, repeat("")))


def _add_drawn(
    labels: rows.Labels,
    rest: NDArray[np.bool_],
    given: NDArray[np.bool_],
    answers: list[Answer],
    classes: tuple[str, ...],
    remainder: str,
    min_fill: float,
) -> NDArray[np.bool_]:
    """Fill in measured sizes, and mark the rows in which shapes account for every class.

    A stated size outranks a measured one, which outranks a tag.
    """
    complete = np.zeros(len(answers), bool)
    column_of = {name: column for column, name in enumerate(classes)}
    sized = rest | (given & ~np.isnan(labels[2]))
    for row, answer in enumerate(answers):
        if not answer.shapes:
            continue
        shapes = [shape for shape, _ in answer.shapes]
        drawn = measure(shapes, answer.width, answer.height, remainder, min_fill)
        sizes = {column_of[c]: size for c, size in drawn.items() if not sized[row, column_of[c]]}
        unmeasured = answer.stated and set(np.flatnonzero(labels[1, row])) - set(sizes)
        complete[row] = not unmeasured and len(sizes) == len(drawn)
        for column, size in sizes.items():
            if classes[column] != remainder or complete[row]:
                labels[:, row, column] = size
    return complete


def _refuse_namesakes(answers: list[Answer]) -> None:
    first: dict[str, Answer] = {}
    for answer in answers:
        if answer.width and answer.true_size:
            other = first.setdefault(answer.image, answer)
            if (other.width, other.height) != (answer.width, answer.height):
                raise InputError(
                    f"{answer.place}: '{answer.image}' has another size than in {other.place}. "
                    "Different images need different names."
                )
