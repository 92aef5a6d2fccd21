"""Reading boxes for `fit`, and joining them with a size table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmseg_volumetric.apis.scoring import LabelledImages
from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.functional.box_regions import Boxes
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.images import match_images
from mmseg_volumetric.sizes import ReadOptions, SizeTable, read_table
from mmseg_volumetric.sizes.background import with_background
from mmseg_volumetric.sizes.cells import ABSENT, UNKNOWN, Size
from mmseg_volumetric.sizes.importers import BoxSet, ImageBoxes, read_boxes
from mmseg_volumetric.sizes.importers.coverage import MIN_FILL, measure
from mmseg_volumetric.sizes.layout import BACKGROUND


class BoxedTable:
    """A size table, with a further row of size intervals for each image that has only boxes.

    Args:
        mixed: Whether masks label images too. Their values then fix the classes, as a table does.
    """

    def __init__(
        self,
        source: StrPath,
        images: Path,
        sizes: StrPath | None,
        ids: StrPath | None,
        mixed: bool,
        options: ReadOptions,
        box_options: Mapping[str, Any],
    ) -> None:
        stated = read_table(sizes, options) if sizes else None
        classes = stated.classes if stated else options.class_names
        if mixed and not classes:
            raise InputError("Say what the values in the masks mean, with --classes.")
        alone = not (stated or mixed)
        # Beside other labels, a listed image need not have boxes.
        names = ids if alone else None
        found = read_boxes(
            source, classes=classes or None, images=images, names=names, **box_options
        )
        self.classes, self.confined = _settle_classes(found, alone, options, source)
        self.drawn = {one.image: one for one in found.images}
        self.stated: dict[str, list[Size]] = {}
        if stated:
            paths = match_images(stated.images, images, source=stated.source, rows=stated.rows)
            fields = [getattr(stated, field) for field in SizeLabels._fields]
            for path, row in zip(paths, np.stack(fields, 2), strict=True):
                self.stated[path.relative_to(images).as_posix()] = [Size(*cell) for cell in row]
        rows = {name: self._intervals(one) for name, one in self.drawn.items()} | self.stated
        lower, upper, target, present = np.moveaxis(np.array(list(rows.values()), float), 2, 0)
        count = sum(len(one.boxes) for one in found.images)
        self.table = SizeTable(
            tuple(rows),
            self.classes,
            *(lower, upper, target, present > 0),
            notes=(*(stated.notes if stated else ()), f"{count} boxes in {len(self.drawn)} images"),
            cautions=(*(stated.cautions if stated else ()), *found.warnings),
        )

    def attach(self, dataset: VolumetricDataset) -> LabelledImages:
        """The images of a data set that was built on `table`, with their boxes."""
        data = LabelledImages.of(dataset)
        names = {row: name for row, name in enumerate(data.table.images) if row not in data.masks}
        boxes = {row: self.boxes_of(name) for row, name in names.items() if name in self.drawn}
        unsized = frozenset(row for row in boxes if names[row] not in self.stated)
        return replace(data, boxes=boxes, unsized=unsized)

    def _intervals(self, drawn: ImageBoxes) -> list[Size]:
        free = [name for name in self.classes if name not in self.confined]
        boxes = [box for box in drawn.boxes if box.label in self.confined]
        sizes = measure(boxes, drawn.width, drawn.height, free[0], MIN_FILL)
        if len(free) > 1:
            sizes |= dict.fromkeys(free, UNKNOWN)
        return [sizes.get(name, ABSENT) for name in self.classes]

    def boxes_of(self, name: str) -> Boxes:
        drawn = self.drawn[name]
        boxes = [box for box in drawn.boxes if box.label in self.confined]
        classes = torch.tensor([self.classes.index(box.label) for box in boxes], dtype=torch.long)
        edges = torch.tensor([(box.top, box.left, box.bottom, box.right) for box in boxes])
        edges = edges.view(-1, 2, 2) / torch.tensor([drawn.height, drawn.width])
        confined = torch.tensor([label in self.confined for label in self.classes])
        if name in self.stated:
            # A class that the table finds here, and that nobody boxed, may be anywhere.
            missed = torch.tensor([bool(size.present) for size in self.stated[name]])
            confined &= ~missed.index_fill(0, classes, False)
        crowd = torch.tensor([box.crowd for box in boxes], dtype=torch.bool)
        return Boxes(classes, edges.float(), crowd, confined)


def _settle_classes(
    found: BoxSet, alone: bool, options: ReadOptions, source: StrPath
) -> tuple[tuple[str, ...], Sequence[str]]:
    """Return the classes, and those that are absent outside their boxes."""
    boxed = {box.label for one in found.images for box in one.boxes}
    if not boxed:
        raise InputError(f"{source} has no box for any of the images.")
    classes, background = with_background(found.classes, options.background or BACKGROUND)
    if alone:
        return classes, [name for name in classes if name != classes[background]]
    confined = [name for name in found.classes if name in boxed and name != classes[background]]
    if len(confined) == len(found.classes):
        raise InputError(
            f"{source} has boxes of every class, so none is left for what lies outside them. "
            "Add a background class to the table or to --classes."
        )
    return found.classes, confined
