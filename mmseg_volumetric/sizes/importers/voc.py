"""Pascal VOC: one XML file of boxes for each image, and optional instance masks."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import VOID, match_masks, read_mask
from mmseg_volumetric.images.listing import walk
from mmseg_volumetric.images.matching import FileIndex
from mmseg_volumetric.images.scores import count_values
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.documents import Element, number, read_xml
from mmseg_volumetric.sizes.importers.shapes import Box
from mmseg_volumetric.sizes.text import fold

_EDGES = "xmin", "ymin", "xmax", "ymax"


def read_voc(source: Path, wanted: Sequence[str] | None) -> Export:
    """Read a file, or a folder of them. With `wanted`, other images' files are not opened."""
    files = _find_files(source)
    if wanted is not None:
        index = FileIndex(list(files))
        files = {stem: files[stem] for name in wanted for stem in index.find(name)}
    export, renamed = Export(), []
    for stem, path in files.items():
        answer = Answer(stem, path)
        export.answers.append(answer)
        with answer.noting_faults():
            root = read_xml(path)
            if root.tag != "annotation":
                raise InputError(f"{path} is not Pascal VOC: its root is <{root.tag}>.")
            # <filename> goes stale when files are renamed, so the XML file's own name decides.
            parts, own = _children(root), posixpath.basename(stem)
            stated = posixpath.basename(_text(parts, "filename").strip().replace("\\", "/"))
            if posixpath.splitext(stated)[0] == own:
                answer.image += stated.removeprefix(own)
            elif stated not in ("", own):
                answer.aliases = (stem, stated)
                renamed.append(f"{os.path.basename(path)} says {stated}")
            size = _children(parts.get("size", ()))
            answer.width, answer.height = _side(size, "width", path), _side(size, "height", path)
            for element in root.iterchildren("object"):
                place = f"{path}, line {element.sourceline}"
                with answer.noting_faults():
                    answer.shapes.append((_box(element, place), place))
    export.caution("Images take their XML file's name first, though <filename> differs", renamed)
    return export


def measure_instances(answers: Sequence[Answer], folder: StrPath) -> int:
    """Replace boxes by exact sizes where there is a mask, in which value k is the k-th object."""
    paths = match_masks([answer.image for answer in answers], folder, required=False)
    for answer, path in zip(answers, paths, strict=True):
        if path is None or answer.faults:
            continue
        with answer.noting_faults():
            pixels = count_values(read_mask(path, VOID))[:VOID]
            names = [shape.label for shape, _ in answer.shapes][: VOID - 1]
            labels = np.array(list(map(fold, names)), str)
            if pixels[len(labels) + 1 :].any() or not pixels.any():
                raise InputError(
                    f"{path} is no instance mask for the {len(labels)} objects of {answer.place}. "
                    "For class masks, use simulate."
                )
            shares = pixels[1 : len(labels) + 1] / pixels.sum()
            answer.stated = [(name, f"{shares[labels == fold(name)].sum():.4%}") for name in names]
            answer.shapes = []
    return sum(path is not None for path in paths)


def _find_files(source: Path) -> dict[str, str]:
    if not source.is_dir():
        return {source.stem: str(source)}
    folder = str(source / "Annotations" if (source / "Annotations").is_dir() else source)
    names = sorted(name for name in walk(folder) if name.lower().endswith(".xml"))
    if not names:
        raise InputError(f"{source} holds no XML files.")
    return {name[: -len(".xml")]: os.path.join(folder, name) for name in names}


def _children(element: Iterable[Element]) -> dict[str, Element]:
    """Direct children only, since a <part> has a name and a box of its own."""
    return {child.tag: child for child in element}


def _text(children: dict[str, Element], tag: str) -> str:
    return (children[tag].text or "") if tag in children else ""


def _side(size: dict[str, Element], side: str, path: str) -> int:
    return round(number(_text(size, side).strip() or "0", side, path))


def _box(element: Element, place: str) -> Box:
    parts = _children(element)
    edges = {edge.tag: edge.text for edge in parts.get("bndbox", ())}
    left, top, right, bottom = [number(edges.get(tag), f"<{tag}>", place) for tag in _EDGES]
    if left > right or top > bottom:
        raise InputError(f"{place}: the box is inverted: its minimum is above its maximum.")
    difficult = _text(parts, "difficult").strip().lower() in ("1", "true")
    # VOC counts pixels from 1, and includes both ends.
    return Box(_text(parts, "name"), left - 1, top - 1, right, bottom, difficult)
