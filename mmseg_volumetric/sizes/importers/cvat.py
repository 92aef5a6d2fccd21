"""CVAT for images 1.1: tags with sizes, boxes, polygons, ellipses and masks."""

import re
from collections.abc import Sequence
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.importers import shapes
from mmseg_volumetric.sizes.importers.answers import TAG, Answer, Export
from mmseg_volumetric.sizes.importers.documents import Element, number, read_xml
from mmseg_volumetric.sizes.text import fold

_DRAWN = ("box", "polygon", "ellipse", "mask")


def read_cvat(path: Path, classes: Sequence[str]) -> Export:
    root = read_xml(str(path))
    if root.tag != "annotations" or root.find("track") is not None:
        raise InputError(f"{path} is another format. Export it as 'CVAT for images 1.1'.")
    # The labels are under <task>, <job> or <project>, by what was exported.
    declared = root.xpath("meta/*/labels/label[not(parent)]/name/text()")
    export, known = Export(classes=list(map(str, declared))), set(map(fold, classes))
    for image in root.iterchildren("image"):
        answer = Answer(image.get("name", ""), f"{path}, line {image.sourceline}")
        answer.done = len(image) > 0
        export.answers.append(answer)
        with answer.noting_faults():
            answer.width, answer.height = map(round, _numbers(image, "width height", answer.place))
            layers = [(number(e.get("z_order", "0"), "z_order", answer.place), e) for e in image]
            for _, element in sorted(layers, key=lambda layer: layer[0]):
                place = f"{path}, line {element.sourceline}"
                with answer.noting_faults():
                    if element.tag in _DRAWN:
                        answer.shapes.append((_shape(element, place), place))
                    elif element.tag == "tag":
                        answer.stated += _tag(element, known, place)
                    else:  # Points, lines and skeletons have no area, but show that it is there.
                        answer.stated.append((element.get("label", ""), TAG))
    return export


def _tag(element: Element, known: set[str], place: str) -> list[tuple[str, str]]:
    """A tag is a class with a size, or holds one attribute for each class."""
    label = element.get("label", "")
    values = {
        attribute.get("name", ""): text
        for attribute in element
        if (text := (attribute.text or "").strip()) not in ("", "__undefined__")
    }
    if (
        known
        and fold(label) not in known
        and (own := [p for p in values.items() if fold(p[0]) in known])
    ):
        return own
    size = headings.find(list(values), headings.SIZE)
    if size is not None:
        return [(label, list(values.values())[size])]
    for name in (name for name, text in values.items() if text.endswith("%")):
        raise InputError(
            f"{place}: the attribute '{name}' holds a size. If it is the size of '{label}', "
            "name it 'size'. If it is a class, pass --classes."
        )
    return [(label, TAG)]


def _numbers(element: Element, names: str, place: str) -> list[float]:
    return [number(element.get(name), name, place) for name in names.split()]


def _series(element: Element, name: str, place: str) -> list[float]:
    return [number(text, name, place) for text in re.findall(r"[^,;\s]+", element.get(name, ""))]


def _shape(element: Element, place: str) -> shapes.Shape:
    label, degrees = (
        element.get("label", ""),
        number(element.get("rotation", "0"), "rotation", place),
    )
    if element.tag == "box":
        left, top, right, bottom = _numbers(element, "xtl ytl xbr ybr", place)
        centre = (left + right) / 2, (top + bottom) / 2
        return shapes.turned_box(shapes.Box(label, left, top, right, bottom), degrees, centre)
    if element.tag == "ellipse":
        x, y, across, down = _numbers(element, "cx cy rx ry", place)
        return shapes.ellipse(label, (x, y), (across, down), degrees)
    if element.tag == "polygon":
        return shapes.polygon(label, _series(element, "points", place), place)
    left, top, width, height = map(round, _numbers(element, "left top width height", place))
    if min(left, top) < 0:
        raise InputError(f"{place}: the mask starts outside the image.")
    lengths = list(map(round, _series(element, "rle", place)))
    runs = shapes.run_lengths(lengths, width, height, place)
    return shapes.Runs(label, runs, left, top, width, height)
