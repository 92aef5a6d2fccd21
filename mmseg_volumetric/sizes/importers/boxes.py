"""Plain boxes for each image, as training from boxes needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes.importers.faults import settle_faults
from mmseg_volumetric.sizes.importers.loading import find_images, load, settle_classes
from mmseg_volumetric.sizes.importers.shapes import Box
from mmseg_volumetric.sizes.lists import class_names


@dataclass(frozen=True)
class ImageBoxes:
    """An image's boxes, which lie inside `width` and `height`: its size when they were drawn."""

    image: str
    width: int
    height: int
    boxes: tuple[Box, ...]


@dataclass(frozen=True)
class BoxSet:
    """Each box's label is one of `classes`. No background class is added."""

    classes: tuple[str, ...]
    images: tuple[ImageBoxes, ...]
    warnings: tuple[str, ...]


def read_boxes(
    source: StrPath,
    *,
    classes: Sequence[str] | StrPath | None = None,
    images: StrPath | None = None,
    names: Sequence[str] | StrPath | None = None,
    skip_unknown: bool = False,
    skip_bad: bool = False,
) -> BoxSet:
    """Read a COCO .json file, or VOC's XML files. The options are those of `import_labels`."""
    listed = () if classes is None else class_names(classes)
    format = "coco" if Path(source).suffix.lower() == ".json" else "voc"
    export = load(format, source, listed, names, boxes_only=True)
    if images is not None:
        find_images(export.answers, images)
    settle_classes(export, listed, skip_unknown)
    settle_faults(export, skip_bad)
    found: dict[str, ImageBoxes] = {}
    for answer in export.answers:
        if answer.image in found:
            raise InputError(f"{answer.place}: the image '{answer.image}' is listed twice.")
        boxes = tuple(shape for shape, _ in answer.shapes if isinstance(shape, Box))
        found[answer.image] = ImageBoxes(answer.image, answer.width, answer.height, boxes)
    return BoxSet(tuple(export.classes), tuple(found.values()), tuple(export.cautions))
