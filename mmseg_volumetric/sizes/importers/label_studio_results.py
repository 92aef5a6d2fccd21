"""The results of one Label Studio annotation: choices, numbers and regions."""

import re
from functools import lru_cache
from math import isfinite

from msgspec import Struct

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.cells import REST, canonical, size_or_none
from mmseg_volumetric.sizes.importers import shapes
from mmseg_volumetric.sizes.importers.answers import TAG, Answer
from mmseg_volumetric.sizes.text import fold, tidy

_WORD = "|".join(headings.SIZE)
_SIZE_WORD = re.compile(rf"^(?:{_WORD})[\s_:-]+(?=.)|(?<=.)[\s_:-]+(?:{_WORD})$", re.I)
_MEASURED = ("rectangle", "polygon", "ellipse")
_UNMEASURED = ("brush", "bitmask", "magicwand", "vector")
_REGIONS = {*_MEASURED, *_UNMEASURED, "keypoint"}


class _Value(Struct, gc=False):
    """Coordinates are in percent of the image's width and height."""

    choices: tuple[str, ...] = ()
    taxonomy: tuple[list[str], ...] = ()
    number: float | None = None
    rating: int | None = None
    labels: tuple[str, ...] = ()
    rectanglelabels: tuple[str, ...] = ()
    polygonlabels: tuple[str, ...] = ()
    ellipselabels: tuple[str, ...] = ()
    keypointlabels: tuple[str, ...] = ()
    points: tuple[tuple[float, float], ...] = ()
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    radiusX: float = 0
    radiusY: float = 0
    rotation: float = 0

    def __post_init__(self) -> None:
        extents = self.width + self.height + self.radiusX + self.radiusY
        if not isfinite(self.x + self.y + self.rotation + extents):
            raise ValueError("A coordinate is not a number")

    def all_labels(self) -> tuple[str, ...]:
        drawn = self.rectanglelabels + self.polygonlabels + self.ellipselabels
        return drawn + self.keypointlabels + self.labels


class Result(Struct, gc=False):
    type: str
    id: str | int | None = None
    from_name: str = ""
    value: _Value | None = None
    original_width: int | None = None
    original_height: int | None = None

    @property
    def kind(self) -> str:
        return self.type.lower().removesuffix("labels")


def add_results(answer: Answer, results: list[Result], known: frozenset[str]) -> None:
    # The results of one region share an id: its outline, its label, and remarks on it.
    groups: dict[object, list[Result]] = {}
    for result in results:
        groups.setdefault(result.id or object(), []).append(result)
    for group in groups.values():
        regions = [result for result in group if result.kind in _REGIONS]
        if regions:
            labels = [label for r in group if r.value for label in r.value.all_labels()]
            with answer.noting_faults():
                _add_region(answer, regions[0], list(dict.fromkeys(labels)), known)
            continue
        for result in group:
            if result.value:
                answer.stated += _stated(result, result.value, known)


def _stated(result: Result, value: _Value, known: frozenset[str]) -> list[tuple[str, str]]:
    label, sizing = _control(result.from_name, known)
    if result.kind in ("number", "rating"):
        amount = value.rating if value.number is None else value.number
        return [(label, "?" if amount is None else f"{amount:.12g}")]
    return [
        (label, text) if fold(text) not in known and (sizing or _is_size(text)) else (text, TAG)
        for text in (*value.choices, *(path[-1] for path in value.taxonomy if path))
    ]


@lru_cache(4096)
def _control(name: str, known: frozenset[str]) -> tuple[str, bool]:
    """The class that a control is named after, and whether its choices are sizes and not tags."""
    name = tidy(name)
    label = name if fold(name) in known else _SIZE_WORD.sub("", name, count=1)
    return label, fold(label) in known or (label != name and not known)


def _is_size(text: str) -> bool:
    return canonical(text) == REST or size_or_none(text) is not None


def _add_region(answer: Answer, region: Result, labels: list[str], known: frozenset[str]) -> None:
    place = f"{answer.place}, region {region.id}" if region.id else answer.place
    if region.kind in _UNMEASURED:
        raise InputError(
            f"{place}: {region.kind} regions are not read. Export them as masks and use simulate."
        )
    labels = [label for label in labels if fold(label) in known] or labels
    if len(labels) != 1 or region.value is None:
        raise InputError(f"{place}: a region needs one label, and this has {len(labels)}.")
    if region.kind == "keypoint":
        answer.stated.append((labels[0], TAG))
        return
    if not answer.shapes:
        # Shares need no true size, except that turning depends on the aspect ratio.
        answer.width, answer.height = region.original_width or 0, region.original_height or 0
        if not (answer.width and answer.height):
            if region.value.rotation:
                raise InputError(f"{place}: a turned region needs original_width and _height.")
            answer.width = answer.height = 1000
            answer.true_size = False
    value, across, down = region.value, answer.width / 100, answer.height / 100
    x, y = value.x * across, value.y * down
    shape: shapes.Shape
    if region.kind == "rectangle":
        box = shapes.Box(labels[0], x, y, x + value.width * across, y + value.height * down)
        shape = shapes.turned_box(box, value.rotation, (x, y))
    elif region.kind == "ellipse":
        radii = value.radiusX * across, value.radiusY * down
        shape = shapes.ellipse(labels[0], (x, y), radii, value.rotation)
    else:
        outline = [number for a, b in value.points for number in (a * across, b * down)]
        shape = shapes.polygon(labels[0], outline, place)
    answer.shapes.append((shape, place))
