"""Writing a size table that reads back the same with no option."""

import csv
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, atomic_path, refuse_overwrite
from mmseg_volumetric.sizes.cells import ABSENT, REST, Size, full_cell, plain_cell
from mmseg_volumetric.sizes.reader import read_table
from mmseg_volumetric.sizes.rows import Labels, fill_rest
from mmseg_volumetric.sizes.sheets import LITERAL
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.text import escape

DELIMITERS = {".csv": ",", ".txt": ",", ".tsv": "\t"}


def write_table(table: SizeTable, path: StrPath, *, overwrite: bool = False) -> None:
    """Write a CSV or TSV file with explicit cells. An existing file needs `overwrite`."""
    check_destination(path, overwrite)
    cells = _cells(table).T.tolist()
    records: Iterable[Sequence[str]] = chain(
        [["image", *map(escape, table.classes)]],
        zip(map(escape, table.images), *cells, strict=True),
        ([escape(name), *[""] * len(table.classes)] for name in table.unlabelled),
    )
    delimiter = DELIMITERS[Path(path).suffix.lower()]
    lines = csv_lines(records, delimiter)
    with atomic_path(path) as draft:
        # Reading back is the one sure way to learn whether a rule meant for typed tables would
        # misfire, as on a class called "total".
        for first in ("", f"{LITERAL}\n"):
            draft.write_bytes(encode_lines([first, *lines]))
            if _reads_back(draft, table):
                return
        raise InputError(
            f"{path} was not written. A table needs at least one row, distinct names "
            "for images and classes, and sizes from 0 to 100%."
        )


def check_destination(path: StrPath, overwrite: bool) -> None:
    """Refuse a path that `write_table` would, so that a caller can ask before long work."""
    if Path(path).suffix.lower() not in DELIMITERS:
        raise InputError(f"{path}: size tables are written as .csv or .tsv.")
    refuse_overwrite(path, overwrite)


def _cells(table: SizeTable) -> NDArray[np.object_]:
    fields = table.lower, table.upper, table.target, table.present
    spell, where = cache(lambda size: plain_cell(Size(*size))), table.upper != 0
    cells = np.full(where.shape, spell(ABSENT), object)
    spelled = list(map(spell, zip(*(field[where].tolist() for field in fields), strict=True)))
    cells[where] = spelled
    odd = np.zeros_like(where)
    odd[where] = [cell is None for cell in spelled]
    rows = odd.any(1)
    cells[rows] = _with_odd_cells(
        cells[rows], odd[rows], np.array([f[rows] for f in fields], float)
    )
    return cells


def _with_odd_cells(
    cells: NDArray[np.object_], odd: NDArray[np.bool_], labels: Labels
) -> NDArray[np.object_]:
    """Spell the labels that no plain cell holds: as `rest` where that is exact, else in full."""
    rest = odd & (odd.cumsum(1) == 1)
    as_rest = labels.copy()
    fill_rest(as_rest, rest)
    rest &= _same(as_rest, labels).all(0)
    cells[rest] = REST
    cells[odd & ~rest] = [full_cell(Size(*size)) for size in labels[:, odd & ~rest].T.tolist()]
    return cells


def _same(first: Labels, second: Labels) -> NDArray[np.bool_]:
    return (first == second) | (np.isnan(first) & np.isnan(second))


def csv_lines(records: Iterable[Sequence[str]], delimiter: str) -> list[str]:
    lines: list[str] = []
    sink = SimpleNamespace(write=lines.append)
    csv.writer(sink, delimiter=delimiter, lineterminator="\n").writerows(records)
    return lines


def encode_lines(lines: Iterable[str]) -> bytes:
    # Excel takes a file without a byte-order mark for a local code page.
    text = "".join(lines)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_records(records: Iterable[Sequence[str]], path: Path, delimiter: str) -> None:
    path.write_bytes(encode_lines(csv_lines(records, delimiter)))


def _reads_back(path: Path, table: SizeTable) -> bool:
    try:
        copy = read_table(path)
    except InputError:
        return False
    return len(copy) == len(table) and copy.classes == tuple(table.classes)
