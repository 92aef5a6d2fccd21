"""Plain lists of class names or image names."""

import os
import re
from collections.abc import Sequence

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes.text import fold, read_text, tidy

MAX_CLASSES = 255  # Masks hold one byte for each pixel, and 255 is void.


def read_classes(path: StrPath, encoding: str | None = None) -> tuple[str, ...]:
    """Read class names, one on each line. Their order says what mask indices mean."""
    lines = _lines(path, encoding)
    names = [tidy(line) for line in lines.values()]
    if len(names) == 1:
        names = [name.strip() for name in re.split("[,;]", names[0]) if name.strip()]
        return _checked(names, [str(path)] * len(names))
    return _checked(names, [f"{path}, line {number}" for number in lines])


def read_list(path: StrPath, encoding: str | None = None) -> tuple[str, ...]:
    """Read image names, one on each line."""
    first: dict[str, int] = {}
    for number, name in _lines(path, encoding).items():
        if first.setdefault(name, number) != number:
            raise InputError(f"{path}, line {number}: '{name}' is on line {first[name]} too.")
    return tuple(first)


def class_names(classes: Sequence[str] | StrPath, encoding: str | None = None) -> tuple[str, ...]:
    """Take class names from a sequence, from a file, or from one string such as "cat,dog"."""
    if isinstance(classes, str) and "," in classes and not os.path.exists(classes):
        classes = classes.split(",")
    if isinstance(classes, str | os.PathLike):
        return read_classes(classes, encoding)
    return _checked([tidy(str(name)) for name in classes], ["The class list"] * len(classes))


def _lines(path: StrPath, encoding: str | None) -> dict[int, str]:
    lines = enumerate((line.strip() for line in read_text(path, encoding).splitlines()), 1)
    if kept := {number: line for number, line in lines if line and not line.startswith("# ")}:
        return kept
    raise InputError(f"{path} is empty. It should hold one name on each line.")


def _checked(names: list[str], places: list[str]) -> tuple[str, ...]:
    if not names or not all(names):
        raise InputError("The class list is empty, or holds an empty name.")
    if len(names) > MAX_CLASSES:
        raise InputError(f"{places[MAX_CLASSES]}: more than {MAX_CLASSES} classes.")
    seen = set()
    for name, place in zip(names, places, strict=True):
        if fold(name) in seen:
            raise InputError(f"{place}: the class '{name}' is repeated.")
        seen.add(fold(name))
    return tuple(names)
