"""A folder of images that are labelled by boxes."""

import logging
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from mmengine import Config
from mmengine.logging import print_log
from mmseg.registry import DATASETS

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import image_size, intensity_range, match_images
from mmseg_volumetric.methods.pseudo_masks import training_set
from mmseg_volumetric.sizes import read_list
from mmseg_volumetric.sizes.background import with_background
from mmseg_volumetric.sizes.importers import Box, BoxSet, ImageBoxes, read_boxes
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.lists import MAX_CLASSES


class PixelBox(NamedTuple):
    """A box in whole pixels of its image file. `label` is an index into the classes."""

    label: int
    left: int
    top: int
    right: int
    bottom: int
    crowd: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def overlaps(self, other: "PixelBox") -> bool:
        across = min(self.right, other.right) > max(self.left, other.left)
        return across and min(self.bottom, other.bottom) > max(self.top, other.top)


def is_clean(box: PixelBox, neighbours: list[PixelBox], min_side: int) -> bool:
    """Whether the box holds one object, is not small, and meets no box of another class."""
    mixed = any(other.label != box.label and box.overlaps(other) for other in neighbours)
    return min(box.shape) >= min_side and not (mixed or box.crowd)


@DATASETS.register_module()
class BoxDataset(VolumetricDataset):
    """The images of a box file. Each entry has its `shape` and its `boxes`, as `PixelBox`es.

    A background class is put first, unless the classes name one. Entries have no masks: `masks`
    only tells the stages that score or fine-tune where the true ones are.

    Args:
        boxes: A folder of Pascal VOC XML files, or a COCO .json file.
        exclude: A file that lists images to leave out, such as the validation set.
        box_options: `skip_unknown` and `skip_bad`, as for `read_boxes`.
        **kwargs: The arguments of `VolumetricDataset`.
    """

    needs_labels = False

    def __init__(
        self,
        images: StrPath,
        boxes: StrPath,
        exclude: StrPath | None = None,
        box_options: Mapping[str, bool] | None = None,
        lazy_init: bool = False,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("sizes"):
            raise InputError("This config trains from boxes, and reads no size table.")
        super().__init__(images, lazy_init=True, **kwargs)
        self.boxes = self._require(boxes, "box file or folder")
        self.exclude = self._require(exclude, "image list") if exclude else None
        self.box_options, self.given_classes = dict(box_options or {}), self.classes
        names = self.given_classes or self.box_set.classes
        name = (kwargs.get("table_options") or {}).get("background", BACKGROUND)
        classes, self.background = with_background(names, name)
        self.set_classes(classes)
        if len(self.classes) > MAX_CLASSES:
            raise InputError(f"{self.boxes}: masks hold {MAX_CLASSES} classes, with background.")
        if not lazy_init:
            self.full_init()

    def _advice(self, kind: str) -> str:
        return "Point at the data with --data-root, or with --images and --boxes."

    @cached_property
    def box_set(self) -> BoxSet:
        options = dict(self.box_options, classes=self.given_classes or None, names=self.ids)
        return read_boxes(self.boxes, images=self.images, **options)  # type: ignore[arg-type]

    def load_data_list(self) -> list[dict]:
        names = read_list(self.exclude) if self.exclude else ()
        left_out = set(match_images(names, self.images, source=self.exclude, required=False))
        kept = [one for one in self.box_set.images if self.images / one.image not in left_out]
        entries = [self._box_entry(one) for one in self.spread(kept)]
        labels = [box.label for entry in entries for box in entry["boxes"]]
        if not labels:
            raise InputError(f"{self.boxes} has no box for any training image.")
        warnings = list(self.box_set.warnings)
        if unseen := sorted(set(range(len(self.classes))) - {self.background, *labels}):
            warnings.append(
                f"{self.boxes} has no box of {', '.join(self.classes[k] for k in unseen)}. "
                "If one of these is the background, name it with --background."
            )
        for warning in warnings:
            print_log(warning, "current", logging.WARNING)
        self.set_value_range(intensity_range(entry["img_path"] for entry in entries))
        print_log(f"{self.boxes}: {len(labels)} boxes in {len(entries)} images", "current")
        return entries

    def _box_entry(self, drawn: ImageBoxes) -> dict:
        path = self.images / drawn.image
        height, width = image_size(path)

        def in_pixels(box: Box) -> PixelBox:
            # The file may have been resized since the boxes were drawn.
            left, right = (x * width / drawn.width for x in (box.left, box.right))
            top, bottom = (y * height / drawn.height for y in (box.top, box.bottom))
            far = min(math.ceil(right), width), min(math.ceil(bottom), height)
            return PixelBox(self.classes.index(box.label), int(left), int(top), *far, box.crowd)

        boxes = [box for box in map(in_pixels, drawn.boxes) if box.label != self.background]
        return dict(img_path=str(path), shape=(height, width), boxes=boxes, seg_fields=[])


def box_training_set(cfg: Config) -> BoxDataset:
    """The config's training images, with their boxes."""
    dataset = training_set(cfg)
    if not isinstance(dataset, BoxDataset):
        raise InputError("The stages of Box-to-Tag need a BoxDataset as the training set.")
    return dataset


def entries_of(dataset: BoxDataset) -> list[dict]:
    return [dataset.get_data_info(row) for row in range(len(dataset))]
