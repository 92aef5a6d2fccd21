"""One labelling job: its images, its classes and its table. The page holds no state of its own."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from mmseg_volumetric.annotate.history import History, locked_history
from mmseg_volumetric.annotate.queue import build_queue
from mmseg_volumetric.annotate.sheet import Cells, Conflict, Sheet, contents
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images.listing import relative_names
from mmseg_volumetric.images.matching import FileIndex
from mmseg_volumetric.sizes import ReadOptions
from mmseg_volumetric.sizes.cells import REST, canonical, size_or_none
from mmseg_volumetric.sizes.layout import remainder_name
from mmseg_volumetric.sizes.lists import class_names
from mmseg_volumetric.sizes.scales import Scale, bucket_cells
from mmseg_volumetric.sizes.text import fold
from mmseg_volumetric.sizes.writer import check_destination


class Job:
    """The arguments are those of `annotate_images`."""

    def __init__(
        self,
        images: StrPath,
        classes: Sequence[str] | StrPath,
        output: StrPath,
        names: Sequence[str] | StrPath | None = None,
        audit: StrPath | None = None,
        scale: str | Sequence[float] | Scale = "graded",
        background: str | None = None,
    ) -> None:
        check_destination(output, overwrite=True)
        self.buckets = bucket_cells(scale)
        if not 0 < len(self.buckets) <= 10:
            raise InputError("annotate needs a scale of 1 to 10 buckets, one for each digit key.")
        self.classes = class_names(classes)
        name = remainder_name(ReadOptions(background=background))
        self.remainder = next((c for c in self.classes if fold(c) == fold(name)), None)
        if background and name and not self.remainder:
            self.remainder, self.classes = name, class_names([name, *self.classes])
        self.folder, self.table = Path(images), Path(output).resolve()
        everything = relative_names(images, "image")
        self.images, self.doubts = build_queue(self.folder, everything, names, audit)
        # A tab left open from another job must not write here, even on the same port.
        self.key = _digest(str(self.table), str(self.folder.resolve()), self.classes, self.images)
        self._queue = _digest(list(self.doubts))
        self._files = FileIndex(everything)
        self._sheet = Sheet(self.table, self.classes, self.remainder, self._files)
        self._sheet.check()
        self._lost: dict[str, Cells] | None = None

    def describe(self) -> dict[str, Any]:
        """What the page needs once, with the image at which to start."""
        with self._turn() as (sheet, history):
            place = history.place(self._queue)
            stopped = place in self.images and bool(sheet.seen)
            start = self.images.index(str(place)) if stopped else self._next(sheet, -1) or 0
        return {
            "key": self.key,
            "table": self.table.name,
            "classes": self.classes,
            "remainder": self.classes.index(self.remainder) if self.remainder else None,
            "buckets": self.buckets,
            "bounds": _bounds([*self.buckets, "0", "yes", "?"]),
            "count": len(self.images),
            "doubtful": len(self.doubts),
            "start": start,
        }

    def visit(self, index: int) -> dict[str, Any]:
        """Return an image's row as the table has it now, and remember the place."""
        with self._turn() as (sheet, history):
            history.set_place(self._queue, self.images[index])
            return self._view(sheet, history, index)

    def save(self, index: int, seen: Cells, cells: Cells) -> dict[str, Any]:
        """Write an answer, unless the row is no longer what the page has `seen`."""
        if len(cells) != len(self.classes) or [*map(canonical, cells)].count(REST) > 1:
            raise InputError("An answer has one cell for each class, and at most one is rest.")
        for name, cell in zip(self.classes, cells, strict=True):
            if cell and canonical(cell) != REST and size_or_none(cell) is None:
                raise InputError(f"'{cell[:40]}' is not a size. Give {name} another.")
        image = self.images[index]
        with self._turn() as (sheet, history):
            if sheet.cells(image) not in (seen, cells):
                raise Conflict(f"{image} was changed in another tab or program.")
            self._apply(sheet, history, {image: cells})
            return self._view(sheet, history, index)

    def settle_lost(self, restore: bool) -> None:
        """Put back the answers that an outside edit removed, or accept that they are gone."""
        with self._turn() as (sheet, history):
            lost, self._lost = history.lost(sheet), None
            if restore and lost:
                self._apply(sheet, history, lost)
            elif not restore:
                for image, cells in lost.items():
                    history.record(image, cells, sheet.cells(image))

    @contextmanager
    def _turn(self) -> Iterator[tuple[Sheet, History]]:
        with locked_history(self.table, self.classes) as history:
            if contents(self.table) != self._sheet.seen:
                self._sheet = Sheet(self.table, self.classes, self.remainder, self._files)
                self._lost = None
            yield self._sheet, history

    def _apply(self, sheet: Sheet, history: History, changes: dict[str, Cells]) -> None:
        before = {image: sheet.cells(image) for image in changes}
        sheet.save(changes)
        for image in changes:
            history.record(image, before[image], sheet.cells(image))
            (self._lost or {}).pop(image, None)

    def _view(self, sheet: Sheet, history: History, index: int) -> dict[str, Any]:
        image = self.images[index]
        cells = sheet.cells(image)
        if self._lost is None:  # Only an outside edit can lose an answer.
            self._lost = history.lost(sheet)
        return {
            "index": index,
            "name": image,
            "cells": cells,
            "bounds": _bounds(cells),
            "doubts": self.doubts.get(image, []),
            "labelled": sum(map(sheet.labelled.__contains__, self.images)),
            "next": self._next(sheet, index),
            "lost": list(self._lost),
        }

    def _next(self, sheet: Sheet, index: int) -> int | None:
        """The next doubtful image; else the next unlabelled one, going round to skipped ones."""
        if index + 1 < len(self.doubts):
            return index + 1
        order = chain(range(index + 1, len(self.images)), range(index))
        return next((i for i in order if self.images[i] not in sheet.labelled), None)


def _bounds(cells: Sequence[str]) -> dict[str, tuple[float, float]]:
    return {cell: size[:2] for cell in cells if (size := size_or_none(cell))}


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
