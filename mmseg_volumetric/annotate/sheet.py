"""Changing one row of a size table, and leaving every other cell as it was typed."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import atomic_path
from mmseg_volumetric.images.matching import FileIndex
from mmseg_volumetric.sizes import ReadOptions, headings, read_table
from mmseg_volumetric.sizes.cells import ABSENT, REST, canonical, size_or_none
from mmseg_volumetric.sizes.sheets import LITERAL, heading_row, text_records
from mmseg_volumetric.sizes.text import escape, fold, read_bytes, unescape
from mmseg_volumetric.sizes.writer import DELIMITERS, csv_lines, encode_lines

Cells = list[str]  # One text for each class. All are empty if the image is not labelled.
_ROWS_PER_ANSWER = 100


class Conflict(InputError):
    """The table has changed since it was last seen."""


def contents(path: Path) -> bytes:
    return read_bytes(path) if path.exists() else b""


class Sheet:
    """A table's text as it was last read or written.

    Attributes:
        labelled: The cells of each image that has any, under its name in the folder.
    """

    def __init__(
        self, path: Path, classes: Sequence[str], remainder: str | None, files: FileIndex
    ) -> None:
        self.path, self.classes, self.seen = path, tuple(classes), contents(path)
        self.delimiter, records = (
            DELIMITERS[path.suffix.lower()],
            [["image", *map(escape, classes)]],
        )
        if self.seen.strip():
            self.delimiter, lines = text_records(path, ReadOptions())
            records = list(lines)
        start = heading_row(records, str(path), ReadOptions())
        self.titles, self.header, self.records = (
            records[:start],
            records[start],
            records[start + 1 :],
        )
        self.image = self._image_column()
        self.had = [name for name in classes if self._column(name) is not None]
        self.header += [escape(name) for name in classes if name not in self.had]
        self.columns = [self._column(name) or 0 for name in classes]
        self.row_of: dict[str, int] = {}
        self.labelled: dict[str, Cells] = {}
        for row, record in enumerate(self.records):
            record += [""] * (len(self.header) - len(record))
            if len(self.had) < len(classes) and any(self._cells(record)):
                self._fill_new_columns(record, remainder)
            self._index(row, files, f"{path}, row {start + row + 2}")
        self._lines = csv_lines(self.records, self.delimiter)
        self._texts = Counter(chain.from_iterable(self.labelled.values()))
        self._unread = len(self.records)  # Answers since the table was last read back.

    def cells(self, image: str) -> Cells:
        return self.labelled.get(image, [""] * len(self.classes))

    def check(self) -> None:
        """Refuse a table whose present sizes would be misread beside the percentages to come."""
        if not self.had and any(map(any, self.records)):
            raise InputError(f"{self.path} has no column for any of these classes.")
        if not any(any(self._cells(record)) for record in self.records):
            return
        try:
            table = read_table(self.path, ReadOptions(classes=self.had, empty="absent"))
        except InputError as error:
            raise InputError(
                f"{error} (annotate needs a table that reads with no option.)"
            ) from None
        if "Unit: percent" not in table.notes:
            raise InputError(f"{self.path} holds fractions. annotate can only add to percentages.")

    def save(self, changes: dict[str, Cells]) -> None:
        """Put the changed rows on disk. Raises `Conflict` if the file is no longer as it was."""
        # A table that mixes empty cells with zeros is ambiguous, so keep to its habit.
        others = self._texts - Counter(c for image in changes for c in self.labelled.get(image, ()))
        blank = "" in others and ABSENT not in map(size_or_none, others)
        lines, changed = list(self._lines), {}
        for image, cells in changes.items():
            if (row := self.row_of.get(image)) is None:
                row = len(lines)
                record = [escape(image) * (c == self.image) for c in range(len(self.header))]
            else:
                record = list(self.records[row])
            spare = blank and set(cells) != {"0"}
            for column, cell in zip(self.columns, cells, strict=True):
                record[column] = "" if spare and cell == "0" else cell
            lines[row : row + 1] = csv_lines([record], self.delimiter)
            changed[image] = row, record
        self._write(lines, len(changes))
        self._lines, self._texts = lines, others
        for image, (row, record) in changed.items():
            self.records[row : row + 1], self.row_of[image] = [record], row
            self.labelled.pop(image, None)
            if any(cells := self._cells(record)):
                self.labelled[image] = cells
                self._texts.update(cells)

    def _write(self, lines: list[str], changes: int) -> None:
        def content(titles: list[list[str]]) -> bytes:
            return encode_lines(csv_lines([*titles, self.header], self.delimiter) + lines)

        def reads_back(titles: list[list[str]]) -> bool:
            draft.write_bytes(content(titles))
            return self._readable(draft)

        titles, self._unread = self.titles, self._unread + changes
        plain = self.image == 0 and len(self.header) == len(self.classes) + 1
        with atomic_path(self.path) as draft:
            # As `write_table` does, switch off the rules for typed tables where one would misfire.
            # They judge the table as a whole, so a long one is not read again for every answer.
            if plain and self._unread * _ROWS_PER_ANSWER >= len(lines):
                bare = [title for title in titles if title[:1] != [LITERAL]]
                titles = next(filter(reads_back, (bare, [[LITERAL], *bare])), titles)
                self._unread = 0
            with draft.open("wb") as file:
                file.write(written := content(titles))
                file.flush()
                os.fsync(file.fileno())
            # Editors take no lock, so look again at the last moment.
            if contents(self.path) != self.seen:
                raise Conflict(f"{self.path.name} was changed just now. Save again.")
            if self.path.exists():
                shutil.copymode(self.path, draft)
        self.seen, self.titles = written, titles

    def _readable(self, draft: Path) -> bool:
        try:
            return set(map(fold, read_table(draft).classes)) >= set(map(fold, self.classes))
        except InputError:
            return False

    def _image_column(self) -> int:
        other = [h for h in self.header if fold(unescape(h)) not in map(fold, self.classes)]
        long = all(headings.find(other, w) is not None for w in (headings.CLASS, headings.SIZE))
        column = headings.find(self.header, (*headings.IMAGE, *headings.WEAK_IMAGE))
        if column is None or long or headings.find(other, headings.OBSERVER) is not None:
            raise InputError(
                f"{self.path}: annotate needs a column 'image', one column for each class and "
                "one row for each image. Choose another file."
            )
        return column

    def _column(self, name: str) -> int | None:
        for spell in (unescape, headings.class_name):
            for column, heading in enumerate(self.header):
                if column != self.image and fold(spell(heading)) == fold(name):
                    return column
        return None

    def _cells(self, record: list[str]) -> Cells:
        return [record[column].strip() for column in self.columns]

    def _fill_new_columns(self, record: list[str], remainder: str | None) -> None:
        """Nobody was asked about a class that joined the list later."""
        for name, column in zip(self.classes, self.columns, strict=True):
            if name not in self.had:
                taken = REST in map(canonical, self._cells(record))
                record[column] = "?" if name != remainder else "0" if taken else REST

    def _index(self, row: int, files: FileIndex, place: str) -> None:
        name, cells = (
            unescape(self.records[row][self.image].strip()),
            self._cells(self.records[row]),
        )
        found = files.find(name) if name else []
        if len(found) > 1:
            raise InputError(f"{place}: '{name}' fits several images: {', '.join(found[:3])}.")
        if found and any(cells):
            if found[0] in self.labelled:
                raise InputError(f"{place}: '{name}' has sizes in an earlier row too. Remove one.")
            self.labelled[found[0]], self.row_of[found[0]] = cells, row
        elif found:
            self.row_of.setdefault(found[0], row)
