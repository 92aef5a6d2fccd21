"""COCO instances: boxes, polygons and run-length masks."""

from pathlib import Path

from msgspec import Raw, Struct

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.documents import decode_json, decoder, read_json
from mmseg_volumetric.sizes.importers.shapes import Box, Runs, Shape, polygon, run_lengths


class _Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Struct):
    id: int | str
    name: str


class _Object(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: int | str | None = None
    bbox: list[float] | None = None
    iscrowd: bool | float | None = None
    segmentation: Raw = Raw(b"null")  # Most of the file, and not needed for boxes.


class _Mask(Struct):
    size: tuple[int, int]
    counts: list[int] | str


class _File(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Object]


_SEGMENTATION = decoder(list[list[float]] | _Mask | None)


def read_coco(path: Path, boxes_only: bool) -> Export:
    file: _File = read_json(path, _File, "a COCO instances file")
    labels = {str(category.id): category.name for category in file.categories}
    answers = {
        str(image.id): Answer(
            image.file_name, f"{path}, image {image.id}", image.width or 0, image.height or 0
        )
        for image in file.images
    }
    if len(answers) < len(file.images) or len(labels) < len(file.categories):
        raise InputError(f"{path}: two images or two categories have the same id.")
    export, orphans = Export(list(answers.values()), list(labels.values())), []
    # COCO has no stacking order. Small objects go on top, as a cup does on a table.
    for position, item in sorted(enumerate(file.annotations), key=lambda pair: -_area(pair[1])):
        place = f"{path}, annotation {position + 1 if item.id is None else item.id}"
        if (answer := answers.get(str(item.image_id))) is None:
            orphans.append(f"{place} is of image {item.image_id}")
            continue
        place += f" of {answer.image}"
        with answer.noting_faults():
            if (label := labels.get(str(item.category_id))) is None:
                raise InputError(f"{place}: there is no category {item.category_id}.")
            masks = [] if boxes_only else _masks(item, label, answer, place)
            answer.shapes += [(shape, place) for shape in masks or [_box(item, label, place)]]
    export.caution("Skipped, as the file does not list their images", orphans)
    return export


def unpack_runs(text: str) -> list[int]:
    """Decode COCO's compressed counts, or return no runs if they are damaged.

    pycocotools keeps the runs to itself, so they could not be checked before it used them.
    """
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 60:
            return []
        value |= (code & 0x1F) << shift
        shift += 5
        if not code & 0x20:
            signed = value - (1 << shift if code & 0x10 else 0)
            runs.append(signed + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _area(item: _Object) -> float:
    return item.bbox[2] * item.bbox[3] if item.bbox and len(item.bbox) == 4 else 0


def _box(item: _Object, label: str, place: str) -> Box:
    if not item.bbox or len(item.bbox) != 4:
        raise InputError(f"{place}: bbox must be four numbers: x, y, width and height.")
    x, y, width, height = item.bbox
    return Box(label, x, y, x + width, y + height, crowd=bool(item.iscrowd))


def _masks(item: _Object, label: str, answer: Answer, place: str) -> list[Shape]:
    drawn = decode_json(
        item.segmentation, _SEGMENTATION, f"{place}: the segmentation cannot be read"
    )
    if not isinstance(drawn, _Mask):
        # Real files hold slivers of one or two points, which cover nothing.
        parts = [polygon(label, part, place) for part in drawn or () if len(part) > 4]
        return [
            part
            for part in parts
            if part.edges[0] != part.edges[2] and part.edges[1] != part.edges[3]
        ]
    height, width = drawn.size
    if answer.width and (width, height) != (answer.width, answer.height):
        raise InputError(
            f"{place}: the mask is {width} by {height}, "
            f"but the image is {answer.width} by {answer.height}."
        )
    counts = unpack_runs(drawn.counts) if isinstance(drawn.counts, str) else drawn.counts
    return [Runs(label, run_lengths(counts, width, height, place), 0, 0, width, height, True)]
