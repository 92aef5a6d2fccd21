"""From a CSV, TSV or xlsx file to the grid below its headings."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.grid import Grid, build_grid, refuse_too_many
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.text import read_text

# A first line that switches off every inference. The writer adds it only where one would misfire.
LITERAL = "# sizes format 1: read as written"
MAX_COLUMNS = 16_384  # As in Excel.
_TOP = 50  # The headings must be within this many rows.


def read_grid(path: Path, options: ReadOptions) -> tuple[Grid, bool]:
    """Return the grid, and whether the file asks to be read as written."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    workbook = suffix in (".xlsx", ".xlsm")
    origin, records = (
        _choose_sheet(path, options) if workbook else (str(path), text_records(path, options)[1])
    )
    top = list(islice(records, _TOP))
    start = heading_row(top, origin, options)
    literal = any(record[:1] == [LITERAL] for record in top[:start])
    header, body = top[start], chain(top[start + 1 :], records)
    if workbook:
        # A sheet's rows end anywhere, so all that is past the last heading makes one column.
        width = max(column for column, heading in enumerate(header, 1) if heading.strip())
        header = [*header[:width], ""]
        body = chain([*record[:width], "".join(record[width:])] for record in body)
    return build_grid(origin, header, body, start + 2), literal


def heading_row(records: list[list[str]], origin: str, options: ReadOptions) -> int:
    top = records[:_TOP]
    if any(len(record) > MAX_COLUMNS for record in top):
        raise InputError(f"{origin} has more than {MAX_COLUMNS:,} columns, the limit.")
    if not any(_filled(record) > 1 for record in top):
        raise InputError(
            f"{origin} holds no table. It needs a row of headings, such as image,cat,dog, "
            "separated by commas, semicolons or tabs."
        )
    start = _named_headings(top, options)
    if start is None:
        # Titles are narrower than the table, and the image column may have no heading.
        widest = max(map(_filled, top))
        start = next(i for i, record in enumerate(top) if _filled(record) >= max(2, widest - 1))
    return start


def _filled(record: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in record)


def _named_headings(top: list[list[str]], options: ReadOptions) -> int | None:
    """Return the widest row that has a heading for images."""
    given = (headings.key(options.image_column),) if options.image_column else ()
    for words in (given, headings.IMAGE, headings.WEAK_IMAGE):
        rows = [
            row
            for row, record in enumerate(top)
            if _filled(record) > 1 and headings.find(record, words) is not None
        ]
        if rows:
            return max(rows, key=lambda row: _filled(top[row]))
    return None


def text_records(path: Path, options: ReadOptions) -> tuple[str, Iterator[list[str]]]:
    """Return a text file's delimiter and its rows."""
    text = read_text(path, options.encoding)
    sample = re.split(r"\r\n?|\n", text[:100_000], maxsplit=_TOP)[:_TOP]

    def merit(delimiter: str) -> tuple[int, int]:
        top = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        start = _named_headings(top, options)
        return 0 if start is None else _filled(top[start]), sum(len(row) > 1 for row in top)

    # The comma comes last, so that it loses a tie: it may be the decimal mark.
    delimiter = max("\t;|,", key=merit)
    refuse_too_many(text.count(delimiter) + text.count("\n"), path)
    return delimiter, _split(text, delimiter, path)


def _split(text: str, delimiter: str, path: Path) -> Iterator[list[str]]:
    row = 0
    try:
        # Strict, or a quote left open would swallow the rows below it.
        lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes 4 bytes each.
        for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            row += 1
            yield record
    except csv.Error as error:
        raise InputError(f"{path}, row {row + 1}: {error}. Is a quote left open?") from None


def _choose_sheet(path: Path, options: ReadOptions) -> tuple[str, Iterator[list[str]]]:
    from mmseg_volumetric.sizes.workbook import Workbook  # openpyxl is slow to import.

    book = Workbook(path)
    if options.sheet is not None:
        names = [name for name in book.names if name.casefold() == options.sheet.casefold()]
        if not names:
            raise InputError(f"{path} has no sheet '{options.sheet}': {', '.join(book.names)}.")
    else:
        tops = {name: list(islice(book.records(name), _TOP)) for name in book.visible}
        names = (
            [name for name, top in tops.items() if _named_headings(top, options) is not None]
            or [name for name, top in tops.items() if any(_filled(row) > 1 for row in top)]
            or book.names[:1]
        )
    if len(names) > 1:
        raise InputError(f"{path} has several tables: {', '.join(names)}. Choose one with --sheet.")
    return f"{path}, sheet '{names[0]}'", book.records(names[0])
