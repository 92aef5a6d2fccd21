"""The cells of an xlsx workbook, as the text that a person sees in them."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import openpyxl

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.cells import percent
from mmseg_volumetric.sizes.text import MAX_BYTES, read_bytes


class Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._data = read_bytes(path)
        with self._faults():
            if sum(part.file_size for part in ZipFile(io.BytesIO(self._data)).filelist) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_BYTES // 10**6} MB. Save it as CSV.")
            self._book = self._load(data_only=False)
        self.names = [sheet.title for sheet in self._book.worksheets]
        self.visible = [name for name in self.names if self._book[name].sheet_state == "visible"]

    def records(self, name: str) -> Iterator[list[str]]:
        # A formula's stored result needs a second pass, which starts at the first formula.
        results = None
        with self._faults():
            for number, row in enumerate(_rows(self._book[name]), 1):
                if results is None and any(cell.data_type == "f" for cell in row):
                    results = _rows(self._results[name], number)
                stored = row if results is None else next(results)
                yield [_text(cell, result) for cell, result in zip(row, stored, strict=True)]

    @cached_property
    def _results(self) -> Any:
        return self._load(data_only=True)

    def _load(self, data_only: bool) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and extensions, not values.
            return openpyxl.load_workbook(io.BytesIO(self._data), True, data_only=data_only)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, KeyError, OSError, ParseError):
            raise InputError(
                f"{self._path} is not a readable xlsx workbook. It may be damaged, protected by "
                "a password, or another format under this name."
            ) from None


def _rows(sheet: Any, start: int = 1) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would hide rows.
    return iter(sheet.iter_rows(min_row=start))


def _text(cell: Any, result: Any) -> str:
    value = result.value
    if value is None:
        # A formula that was never calculated must not pass for an empty cell.
        return "=" if cell.data_type == "f" and result.data_type == "n" else ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).removesuffix(" 00:00:00")
    scaled, sign, digits = _number_format(cell.number_format)
    if scaled:
        return f"{percent(float(f'{value:.15g}'))}%"
    return (str(value).zfill(digits) if isinstance(value, int) else f"{value:.15g}") + sign


@cache
def _number_format(pattern: str) -> tuple[bool, str, int]:
    """Whether it shows a number times 100, the sign that it adds, and its least digits."""
    # A quoted or escaped sign is only a label on the number; a bare one multiplies it by 100.
    scaled = "%" in re.sub(r'"[^"]*"|\\.', "", pattern)
    return scaled, "%" * ("%" in pattern), len(pattern) if re.fullmatch("0+", pattern) else 0
