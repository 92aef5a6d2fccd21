"""A sheet's cells, with each distinct text stored once so that it is parsed once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError

MAX_CELLS = 30_000_000
_CHUNK = 256


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells as indices into `texts`, where 0 is the empty cell.

    Attributes:
        origin: The file, and the sheet of a workbook.
        headings: Each column's heading.
        texts: The distinct texts.
        cells: Indices of shape (rows, columns).
        rows: Each cell's row in the file, of the same shape.
    """

    origin: str
    headings: tuple[str, ...]
    texts: list[str]
    cells: NDArray[np.int32]
    rows: NDArray[np.int32]

    def column(self, index: int) -> list[str]:
        return list(map(str.strip, map(self.texts.__getitem__, self.cells[:, index].tolist())))

    def filled(self) -> NDArray[np.bool_]:
        """Mark the rows that are not empty."""
        return np.asarray(self.cells.any(1))

    def take_rows(self, keep: NDArray[np.bool_]) -> "Grid":
        return self if keep.all() else replace(self, cells=self.cells[keep], rows=self.rows[keep])

    def take_columns(self, keep: Sequence[int]) -> "Grid":
        headings = tuple(self.headings[index] for index in keep)
        return replace(
            self, headings=headings, cells=self.cells.take(keep, 1), rows=self.rows[:, keep]
        )

    def place(self, row: int, column: int) -> str:
        heading = self.headings[column]
        label = f"'{heading}'" if heading else column + 1
        return f"{self.origin}, row {self.rows[row, column]}, column {label}"

    def quote_first(self, wrong: NDArray[np.bool_]) -> str:
        """Return the place and text of the first cell that `wrong` marks, to start a message."""
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        text = " ".join(self.texts[self.cells[row, column]].split())
        return f"{self.place(row, column)}: '{text[:40]}{'...' * (len(text) > 40)}'"


def build_grid(
    origin: str, headings: Sequence[str], records: Iterable[list[str]], first_row: int
) -> Grid:
    """Gather the rows below the headings, the first of which is row `first_row` of the file."""
    width = len(headings)
    index: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    records, chunks, done = iter(records), [np.zeros(0, np.int32)], 0
    while chunk := list(islice(records, _CHUNK)):
        refuse_too_many((done + len(chunk)) * width, origin)
        if set(map(len, chunk)) != {width}:
            numbered = enumerate(chunk, first_row + done)
            chunk = [_fit(record, width, f"{origin}, row {row}") for row, record in numbered]
        texts = chain.from_iterable(chunk)
        chunks.append(np.fromiter(map(index.__getitem__, texts), np.int32, len(chunk) * width))
        done += len(chunk)
    distinct = list(index)
    cells = np.concatenate(chunks).reshape(done, width)
    cells[np.fromiter(map(str.isspace, distinct), bool, len(distinct))[cells]] = 0
    rows = np.arange(first_row, first_row + done, dtype=np.int32)
    return Grid(
        origin, tuple(headings), distinct, cells, np.broadcast_to(rows[:, None], cells.shape)
    )


def refuse_too_many(cells: int, origin: object) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{origin} has more than {MAX_CELLS // 10**6} million cells, the limit.")


def _fit(record: list[str], width: int, place: str) -> list[str]:
    if any(cell.strip() for cell in record[width:]):
        raise InputError(
            f"{place} has {len(record)} cells, but there are {width} headings. "
            "A cell that holds the separator, as 12,5 may, needs double quotes."
        )
    return record[:width] + [""] * (width - len(record))
