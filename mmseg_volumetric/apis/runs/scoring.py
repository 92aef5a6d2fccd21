"""Scoring predicted masks against size labels and true masks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from prettytable import PrettyTable
from torch import Tensor

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.functional.box_regions import Boxes
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_error import size_errors
from mmseg_volumetric.images import VOID, read_mask
from mmseg_volumetric.images.scores import class_iou, confusion, count_values
from mmseg_volumetric.sizes import SizeTable, table_from_counts

COLUMNS = {
    "iou": "IoU %",
    "stated": "Stated cover %",
    "predicted": "Predicted cover %",
    "cover_error": "Cover error, points",
    "outside": "Outside the range, points",
}


@dataclass(frozen=True)
class LabelledImages:
    """Images, a table with a row for each, and masks for some. A mask alone gives exact sizes.

    Attributes:
        boxes: The boxes of the rows that have some and no mask.
        unsized: The rows among those whose sizes in the table only follow from their boxes.
    """

    paths: Sequence[Path]
    table: SizeTable
    masks: Mapping[int, Path]
    mask_options: Mapping[str, Any]
    boxes: Mapping[int, Boxes] = field(default_factory=dict)
    unsized: frozenset[int] = frozenset()

    @classmethod
    def of(cls, dataset: VolumetricDataset) -> "LabelledImages":
        entries = [dataset.get_data_info(index) for index in range(len(dataset))]
        paths = [Path(entry["img_path"]) for entry in entries]
        masks = {i: Path(e["seg_map_path"]) for i, e in enumerate(entries) if "seg_map_path" in e}
        shape = len(paths), len(dataset.classes)
        fields = np.zeros(shape), np.ones(shape), np.full(shape, np.nan), np.zeros(shape, bool)
        names = tuple(path.relative_to(dataset.images).as_posix() for path in paths)
        table = SizeTable(names, tuple(dataset.classes), *fields)
        seen = dataset.mask_pixels.any(1)
        rows = np.array(list(masks), int)[seen]
        exact = table_from_counts(
            [names[row] for row in rows], table.classes, dataset.mask_pixels[seen], "exact"
        )
        for name, values in zip(SizeLabels._fields, fields, strict=True):
            values[rows] = getattr(exact, name)
            for row, entry in enumerate(entries):
                if "gt_sizes" in entry:
                    values[row] = entry["gt_sizes"][name]
        return cls(paths, table, masks, dataset.mask_options)

    def mask(self, row: int) -> NDArray[np.uint8]:
        return read_mask(self.masks[row], len(self.table.classes), **self.mask_options)


@dataclass(frozen=True)
class Score:
    """Figures in percent, for a number of `images`, of which `masks` had a mask.

    Attributes:
        miou: The mean IoU over classes, or None without masks.
        size_error: The mean of the classes' relative size errors, as in `SizeErrorMetric`.
        classes: For each class its `iou`, its mean `stated` and `predicted` cover, the mean
            distance between the two (`cover_error`) and the part of that which is `outside` the
            stated range. A figure is None where no label gives it.
        notes: What a reader must know about the images that were scored.
    """

    images: int
    masks: int
    miou: float | None
    size_error: float | None
    classes: dict[str, dict[str, float | None]]
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, str]:
        return {key: title for key, title in COLUMNS.items() if key != "iou" or self.masks}

    def describe(self) -> str:
        table = PrettyTable(["Class", *self.columns.values()], align="r")
        for name, figures in self.classes.items():
            cells = (figures[key] for key in self.columns)
            table.add_row([name, *("-" if cell is None else f"{cell:.1f}" for cell in cells)])
        miou = "" if self.miou is None else f", mIoU {self.miou:.1f}"
        return "\n".join([*self.notes, str(table), f"{self.images} images{miou}"])


def score(
    predict: Callable[[Path], NDArray[np.uint8]],
    data: LabelledImages,
    rows: Sequence[int],
    title: str,
) -> tuple[Score, Tensor]:
    """Score some `rows` of `data`. It also returns their predicted shares (rows, classes)."""
    classes = data.table.classes
    counts = np.zeros((VOID + 1, VOID + 1), np.int64)
    shares = torch.zeros(len(rows), len(classes))
    for index, row in enumerate(progress_bar(title, rows)):
        mask = predict(data.paths[row])
        shares[index] = torch.from_numpy(count_values(mask, len(classes)) / mask.size)
        if row in data.masks:
            counts += confusion(data.mask(row), mask)
    iou = torch.from_numpy(class_iou(counts, len(classes)))

    labels = labels_of(data.table.select(rows))
    errors = size_errors(shares, labels)
    known = labels.known.float().mean(0)
    columns = [errors.labelled, errors.predicted, errors.distance, errors.outside]
    figures = torch.stack([iou, *(column / known for column in columns)], 1)
    by_class = {
        name: dict(zip(COLUMNS, map(_percent, row), strict=True))
        for name, row in zip(classes, figures, strict=True)
    }
    masks = sum(row in data.masks for row in rows)
    miou, size_error = _percent(iou.nanmean()), _percent(errors.relative.nanmean())
    return Score(len(rows), masks, miou, size_error, by_class), shares


def labels_of(table: SizeTable) -> SizeLabels:
    lower, upper, target = torch.tensor(np.array([table.lower, table.upper, table.target])).float()
    return SizeLabels(lower, upper, target, torch.tensor(table.present))


def _percent(share: Tensor) -> float | None:
    return None if share.isnan() else round(100 * share.item(), 3)
