"""Writing a size table that reads back the same with no option."""

import csv
from functools import cache
from pathlib import Path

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
    records = [["image", *map(escape, table.classes)]]
    records += [[escape(name), *row] for name, row in zip(table.images, _cells(table), strict=True)]
    records += [[escape(name), *[""] * len(table.classes)] for name in table.unlabelled]
    with atomic_path(path) as draft:
        delimiter = DELIMITERS[draft.suffix.lower()]
        write_records(records, draft, delimiter)
        # Reading back is the one sure way to learn whether a rule meant for typed tables would
        # misfire, as on a class called "total".
        if not _reads_back(draft, table):
            write_records([[LITERAL], *records], draft, delimiter)
            if not _reads_back(draft, table):
                raise InputError(
                    f"{path} was not written. A table needs at least one row, distinct names "
                    "for images and classes, and sizes from 0 to 100%."
                )


def check_destination(path: StrPath, overwrite: bool) -> None:
    """Refuse a path that `write_table` would, so that a caller can ask before long work."""
    if Path(path).suffix.lower() not in DELIMITERS:
        raise InputError(f"{path}: size tables are written as .csv or .tsv.")
    refuse_overwrite(path, overwrite)


def _labels(table: SizeTable) -> Labels:
    return np.array([table.lower, table.upper, table.target, table.present], np.float64)


def _cells(table: SizeTable) -> list[list[str]]:
    labels = _labels(table)
    spell = cache(plain_cell)
    cells = np.full(labels.shape[1:], spell(ABSENT), object)
    where = labels[1] != 0
    cells[where] = [spell(Size(*size)) for size in labels[:, where].T.tolist()]

    odd = np.equal(cells, np.array(None))
    rest = odd & (odd.cumsum(1) == 1)
    as_rest = labels.copy()
    fill_rest(as_rest, rest)
    rest &= _same(as_rest, labels).all(0)
    cells[rest] = REST
    cells[odd & ~rest] = [full_cell(Size(*size)) for size in labels[:, odd & ~rest].T.tolist()]
    return cells.tolist()


def _same(first: Labels, second: Labels) -> NDArray[np.bool_]:
    return (first == second) | (np.isnan(first) & np.isnan(second))


def write_records(records: list[list[str]], path: Path, delimiter: str) -> None:
    # Excel takes a file without a byte-order mark for a local code page.
    plain = all("".join(record).isascii() for record in records)
    with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(records)


def _reads_back(path: Path, table: SizeTable) -> bool:
    try:
        copy = read_table(path)
    except InputError:
        return False
    return len(copy) == len(table) and copy.classes == tuple(table.classes)
