"""What the table itself cannot hold: where the user stopped, and a second copy of each answer."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from mmseg_volumetric.annotate.sheet import Cells, Sheet
from mmseg_volumetric.errors import InputError


class History:
    def __init__(self, database: sqlite3.Connection, classes: Sequence[str]) -> None:
        self._sql, self._classes = database.execute, json.dumps(list(classes))
        self._sql("CREATE TABLE IF NOT EXISTS places (queue PRIMARY KEY, image)")
        self._sql(
            "CREATE TABLE IF NOT EXISTS answers "
            "(classes, image, latest, earlier, PRIMARY KEY (classes, image))"
        )

    def place(self, queue: str) -> str | None:
        row = self._sql("SELECT image FROM places WHERE queue = ?", (queue,)).fetchone()
        return row and row[0]

    def set_place(self, queue: str, image: str) -> None:
        self._sql("REPLACE INTO places VALUES (?, ?)", (queue, image))

    def record(self, image: str, before: Cells, after: Cells) -> None:
        key = self._classes, image
        row = self._sql(
            "SELECT earlier FROM answers WHERE classes = ? AND image = ?", key
        ).fetchone()
        earlier = [*(json.loads(row[0]) if row else []), before]
        self._sql(
            "REPLACE INTO answers VALUES (?, ?, ?, ?)",
            (*key, json.dumps(after), json.dumps(earlier)),
        )

    def lost(self, sheet: Sheet) -> dict[str, Cells]:
        """Return the answers whose rows are back in an earlier state.

        A spreadsheet does that when it saves the copy that it opened before they were given.
        """
        rows = self._sql(
            "SELECT image, latest, earlier FROM answers WHERE classes = ?", (self._classes,)
        )
        return {
            image: json.loads(latest)
            for image, latest, earlier in rows
            if json.dumps(cells := sheet.cells(image)) != latest and cells in json.loads(earlier)
        }


@contextmanager
def locked_history(table: Path, classes: Sequence[str]) -> Iterator[History]:
    """Open the hidden file beside `table`. Its lock makes all tabs and processes take turns."""
    path = table.with_name(f".{table.name}.history")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield History(database, classes)
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be used: {error}.") from None
