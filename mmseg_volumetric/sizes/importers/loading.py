"""Reading files of any format, and matching their answers with images and classes."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import image_size
from mmseg_volumetric.images.listing import relative_names
from mmseg_volumetric.images.matching import FileIndex
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.coco import read_coco
from mmseg_volumetric.sizes.importers.cvat import read_cvat
from mmseg_volumetric.sizes.importers.label_studio import read_label_studio
from mmseg_volumetric.sizes.importers.voc import read_voc
from mmseg_volumetric.sizes.lists import read_list
from mmseg_volumetric.sizes.text import fold, tidy

FORMATS = ("voc", "coco", "cvat", "label-studio")


def load(
    format: str,
    sources: StrPath | Sequence[StrPath],
    classes: Sequence[str],
    names: Sequence[str] | StrPath | None,
    boxes_only: bool,
) -> Export:
    """Read every source, and keep the images in `names`, in that order."""
    if format not in FORMATS:
        raise InputError(f"'{format}' is not a format. Choose from {', '.join(FORMATS)}.")
    wanted = read_list(names) if isinstance(names, str | PathLike) else names
    paths = [Path(sources)] if isinstance(sources, str | PathLike) else list(map(Path, sources))
    whole = Export()
    for path in paths:
        if format == "voc":
            part = read_voc(path, wanted)
        elif format == "coco":
            part = read_coco(path, boxes_only)
        else:
            part = (read_cvat if format == "cvat" else read_label_studio)(path, classes)
        whole.answers += part.answers
        whole.classes += part.classes
        whole.notes += part.notes
        whole.cautions += part.cautions
    origin = ", ".join(map(str, paths))
    by_name: dict[str, list[Answer]] = {}
    for answer in whole.answers:
        answer.image = answer.image.strip().replace("\\", "/")
        if not answer.image:
            raise InputError(f"{answer.place}: the image has no name.")
        by_name.setdefault(answer.image, []).append(answer)
    if wanted is not None:
        index = FileIndex(list(by_name))
        chosen = dict.fromkeys(_only(index.find(name), name, origin) for name in wanted)
        whole.answers = [answer for name in chosen for answer in by_name[name]]
    if not whole.answers:
        raise InputError(f"There are no images in {origin}.")
    return whole


def find_images(answers: Sequence[Answer], folder: StrPath) -> None:
    """Give each answer its file's name. Shapes must have been drawn at that file's proportions."""
    index = FileIndex(relative_names(folder, "image"))
    for answer in answers:
        if answer.faults:
            continue
        found = next(filter(None, map(index.find, (*answer.aliases, answer.image))), [])
        if not found and not answer.done:
            continue
        with answer.noting_faults():
            answer.image = _only(found, answer.image, f"{folder}, for {answer.place},")
            if not (answer.shapes and answer.true_size) and (answer.width or answer.stated):
                continue
            height, width = image_size(Path(folder, answer.image))
            if not (answer.width and answer.height):
                answer.width, answer.height = width, height
            # Shares survive resizing, so allow for it, and for its rounding.
            elif abs(answer.width * height - answer.height * width) > 2 * max(
                width, height, answer.width, answer.height
            ):
                raise InputError(
                    f"{answer.place}: the shapes are for {answer.width} by {answer.height} pixels, "
                    f"but {answer.image} is {width} by {height}. Was it turned by its EXIF tag?"
                )


def settle_classes(export: Export, classes: Sequence[str], skip_unknown: bool) -> None:
    """Spell each label as `classes` does. Without them, the files decide."""
    used = {label for answer in export.answers for label, _ in answer.stated}
    used |= {shape.label for answer in export.answers for shape, _ in answer.shapes}
    known: dict[str, str] = {}
    for name in filter(fold, classes or export.classes + sorted(used)):
        known.setdefault(fold(name), tidy(name))
    export.classes = list(known.values())
    if used <= set(export.classes):
        return
    skipped: dict[str, None] = {}
    for answer in export.answers:
        for label, place in _labels(answer).items():
            if fold(label) in known:
                continue
            if not fold(label):
                answer.faults.append(f"{place}: a label has no class.")
            elif skip_unknown:
                skipped[tidy(label)] = None
            else:
                answer.faults.append(f"{place}: {_unknown(tidy(label), tuple(export.classes))}")
        answer.stated = [(known[fold(c)], size) for c, size in answer.stated if fold(c) in known]
        answer.shapes = [
            (shape._replace(label=known[fold(shape.label)]), place)
            for shape, place in answer.shapes
            if fold(shape.label) in known
        ]
    if skipped:
        export.notes.append(f"Skipped labels: {', '.join(skipped)}")


@cache
def _unknown(label: str, classes: tuple[str, ...]) -> str:
    hint = "".join(f" Did you mean '{name}'?" for name in get_close_matches(label, classes, 1))
    return f"'{label}' is not a known class.{hint} Add it to the list, or pass --skip-unknown."


def _labels(answer: Answer) -> dict[str, str]:
    """Return each label that the answer uses, with a place."""
    stated = {label: answer.place for label, _ in answer.stated}
    return stated | {shape.label: place for shape, place in reversed(answer.shapes)}


def _only(found: list[str], name: str, origin: str) -> str:
    if len(found) == 1:
        return found[0]
    several = f"several images that fit '{name}': {', '.join(found[:3])}"
    raise InputError(f"{origin} has {several if found else f'no image {name!r}'}.")
