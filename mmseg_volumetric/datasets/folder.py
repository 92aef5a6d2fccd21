"""A folder of images, labelled by a size table, by masks, or by both."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log
from mmseg.registry import DATASETS
from numpy.typing import NDArray

from mmseg_volumetric import images as files
from mmseg_volumetric.datasets.geometry import make_truthful
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.sizes import ReadOptions, SizeTable, check_class_order, read_list, read_table


@DATASETS.register_module()
class VolumetricDataset(BaseDataset):
    """The images that have a row in the table or a mask. Every file is checked when it is built.

    Args:
        images: The image folder. This and the other paths may be relative to `data_root`.
        sizes: The size table, or its file.
        masks: A folder with masks for some or all images. In `test_mode`, only those are used.
        ids: A file that lists the images to use, one on each line.
        classes: The class names in channel order, or their file. By default, the table's columns.
        table_options: The fields of `ReadOptions`.
        mask_options: `value_map`, `reduce_zero_label` and `colours`, as for `read_mask`.
        limit: Use at most this many images, evenly spread.
        **kwargs: The arguments of MMEngine's `BaseDataset`, such as `pipeline`.
    """

    needs_labels = True  # A subclass with labels of another kind needs no sizes or masks.

    def __init__(
        self,
        images: StrPath,
        sizes: StrPath | SizeTable | None = None,
        masks: StrPath | None = None,
        ids: StrPath | None = None,
        classes: Sequence[str] | StrPath | None = None,
        table_options: Mapping[str, Any] | None = None,
        mask_options: Mapping[str, Any] | None = None,
        limit: int | None = None,
        data_root: StrPath | None = None,
        lazy_init: bool = False,
        **kwargs: Any,
    ) -> None:
        self.root = Path(data_root or "").expanduser()
        self.images = self._require(images, "image folder")
        self.masks = self._require(masks, "mask folder") if masks else None
        self.ids = self._require(ids, "image list") if ids else None
        self.mask_options, self.limit = dict(mask_options or {}), limit
        if isinstance(classes, str | Path):
            classes = self._require(classes, "class list")
        given = {"classes": classes} if classes else {}
        options = ReadOptions.from_dict({**(table_options or {}), **given})
        if sizes and not isinstance(sizes, SizeTable):
            sizes = read_table(self._require(sizes, "size table"), options)
        self.table = sizes if isinstance(sizes, SizeTable) else None
        self.classes = self.table.classes if self.table else options.class_names
        self._order_is_given = bool(options.class_names)
        if self.needs_labels and not (sizes or masks):
            raise InputError(f"The images in {self.images} need labels: give --sizes or --masks.")
        if self.needs_labels and not self.classes:
            raise InputError(f"Say what the values in {self.masks} mean, with --classes.")
        metainfo = _describe(self.classes) | (kwargs.pop("metainfo", None) or {})
        super().__init__(metainfo=metainfo, lazy_init=True, **kwargs)
        make_truthful(self.pipeline, has_sizes=bool(sizes))
        if not lazy_init:
            self.full_init()

    def _require(self, path: StrPath, kind: str) -> Path:
        path = self.root / Path(path).expanduser()
        if not path.exists():
            raise InputError(f"The {kind} {path} does not exist. {self._advice(kind)}")
        return path

    def _advice(self, kind: str) -> str:
        advice = "Point at the data with --data-root, or with --images and --sizes."
        if kind == "size table":
            advice += " Write the table by hand, or from masks with `mmseg-volumetric simulate`."
        return advice

    def load_data_list(self) -> list[dict]:
        rows = self._match_rows(self.table) if self.table else {}
        if self.ids:
            paths = files.match_images(read_list(self.ids), self.images, source=self.ids)
        else:
            paths = files.list_images(self.images)
        masks = self._match_masks(paths, self.masks) if self.masks else {}
        labelled = masks.keys() if self.test_mode and self.masks else rows.keys() | masks.keys()
        kept = [path for path in paths if path in labelled]
        if not kept:
            raise InputError(f"None of the images in {self.ids or self.images} has a label.")
        if skipped := len(paths) - len(kept):
            _warn(f"{self.ids or self.images}: {skipped} images have no label and are skipped.")
        kept = self.spread(kept)

        self.image_count = len(kept)
        self.size_count = sum(path in rows for path in kept)
        pairs = [(path, masks[path]) for path in kept if path in masks]
        self.mask_pixels = self._check_masks(pairs)
        self.mask_count = len(pairs)
        self.set_value_range(files.intensity_range(kept))
        print_log(
            f"{self.ids or self.images}: {len(kept)} images, {self.size_count} with sizes and "
            f"{self.mask_count} with masks",
            "current",
        )
        return [self._entry(path, rows.get(path), masks.get(path)) for path in kept]

    def spread(self, items: list[Any]) -> list[Any]:
        """At most `limit` of the items, evenly spread."""
        count = min(self.limit or len(items), len(items))
        return [items[index * len(items) // count] for index in range(count)]

    def set_classes(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._metainfo.update(_describe(self.classes))

    def _match_rows(self, table: SizeTable) -> dict[Path, int]:
        print_log(table.describe(), "current")
        paths = files.match_images(table.images, self.images, source=table.source, rows=table.rows)
        return {path: row for row, path in enumerate(paths)}

    def _match_masks(self, paths: list[Path], folder: Path) -> dict[Path, Path]:
        names = [path.relative_to(self.images).as_posix() for path in paths]
        found = files.match_masks(names, folder, required=False)
        if not any(found):
            raise InputError(f"No mask in {folder} is named like an image, such as {names[0]}.")
        return {path: mask for path, mask in zip(paths, found, strict=True) if mask}

    def _check_masks(self, pairs: list[tuple[Path, Path]]) -> NDArray[np.int64]:
        if not pairs:
            return np.zeros((0, len(self.classes)), np.int64)
        counts = files.check_masks(pairs, self.classes, **self.mask_options)
        for warning in counts.warnings:
            _warn(warning)
        self.check_mask_order(counts.pixels)
        return counts.pixels

    def check_mask_order(self, pixels: NDArray[np.int64]) -> None:
        """Stop if only the table's columns set the class order, and masks clearly disagree."""
        if self.table and not self._order_is_given:
            check_class_order(self.table, pixels)

    def set_value_range(self, value_range: Sequence[float] | None) -> None:
        """Set how images of more than 8 bits are scaled. Checkpoints keep it in `dataset_meta`."""
        self._metainfo["value_range"] = value_range

    def _entry(self, image: Path, row: int | None, mask: Path | None) -> dict:
        entry: dict[str, Any] = dict(img_path=str(image), seg_fields=[])
        if row is not None:
            fields = SizeLabels._fields
            entry["gt_sizes"] = {field: getattr(self.table, field)[row] for field in fields}
        if mask is not None:
            entry["seg_map_path"] = str(mask)
            entry["mask_options"] = dict(num_classes=len(self.classes), **self.mask_options)
        return entry

    def get_data_info(self, idx: int) -> dict:
        return super().get_data_info(idx) | {"value_range": self._metainfo["value_range"]}


def _describe(classes: Sequence[str]) -> dict[str, Any]:
    return dict(classes=classes, palette=files.palette(len(classes)).tolist())


def _warn(message: str) -> None:
    print_log(message, "current", logging.WARNING)
