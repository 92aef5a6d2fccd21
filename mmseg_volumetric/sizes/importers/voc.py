"""Pascal VOC: one XML file of boxes for each image, and optional instance masks."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import VOID, match_masks, read_mask
from mmseg_volumetric.images.matching import FileIndex
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.documents import Element, number, read_xml
from mmseg_volumetric.sizes.importers.shapes import Box
from mmseg_volumetric.sizes.text import fold


def read_voc(source: Path, wanted: Sequence[str] | None) -> Export:
    """Read a file, or a folder of them. With `wanted`, other images' files are not opened."""
    files = _find_files(source)
    if wanted is not None:
        index = FileIndex(list(files))
        files = {stem: files[stem] for name in wanted for stem in index.find(name)}
    export, renamed = Export(), []
    for stem, path in files.items():
        answer = Answer(stem, str(path))
        export.answers.append(answer)
        with answer.noting_faults():
            root = read_xml(path)
            if root.tag != "annotation":
                raise InputError(f"{path} is not Pascal VOC: its root is <{root.tag}>.")
            # <filename> goes stale when files are renamed, so the XML file's own name decides.
            stated = PureWindowsPath((root.findtext("filename") or "").strip())
            if stated.stem == path.stem:
                answer.image += stated.suffix
            elif stated.name not in ("", path.stem):
                answer.aliases = (stem, stated.name)
                renamed.append(f"{path.name} says {stated.name}")
            answer.width, answer.height = (_side(root, side, path) for side in ("width", "height"))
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
            pixels = np.bincount(read_mask(path, VOID).ravel(), minlength=VOID + 1)[:VOID]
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


def _find_files(source: Path) -> dict[str, Path]:
    if not source.is_dir():
        return {source.stem: source}
    folder = source / "Annotations" if (source / "Annotations").is_dir() else source
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*.[xX][mM][lL]")))
    files = {
        path.with_suffix("").as_posix(): folder / path
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }
    if not files:
        raise InputError(f"{source} holds no XML files.")
    return files


def _side(root: Element, side: str, path: Path) -> int:
    return round(number((root.findtext(f"size/{side}") or "").strip() or "0", side, str(path)))


def _box(element: Element, place: str) -> Box:
    # Paths name direct children only, since a <part> has a name and a box of its own.
    left, top, right, bottom = (
        number(element.findtext(f"bndbox/{edge}"), f"<{edge}>", place)
        for edge in ("xmin", "ymin", "xmax", "ymax")
    )
    if left > right or top > bottom:
        raise InputError(f"{place}: the box is inverted: its minimum is above its maximum.")
    difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
    # VOC counts pixels from 1, and includes both ends.
    return Box(element.findtext("name") or "", left - 1, top - 1, right, bottom, difficult)
