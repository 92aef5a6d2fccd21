"""Scoring predicted masks against size labels and true masks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.functional.box_regions import Boxes
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_error import size_errors
from mmseg_volumetric.images import VOID, read_mask
from mmseg_volumetric.images.scores import class_iou, confusion, count_values
from mmseg_volumetric.runs.score import COLUMNS, Score
from mmseg_volumetric.sizes import SizeTable, table_from_counts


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

    @property
    def sized(self) -> list[int]:
        """The rows that train from stated sizes."""
        return sorted(set(range(len(self.paths))) - self.masks.keys() - self.unsized)

    def mask(self, row: int) -> NDArray[np.uint8]:
        return read_mask(self.masks[row], len(self.table.classes), **self.mask_options)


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
