"""Finding the file that a name in a table or list stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images.listing import IMAGE_SUFFIXES, relative_names

_NUMBER = re.compile(r"0*([0-9]+)(?:[.,]0+)?")


@dataclass(frozen=True)
class _Matcher:
    """Finds the file of its `kind`, "image" or "mask", for each name."""

    kind: str

    @overload
    def __call__(
        self,
        names: Sequence[str],
        folder: StrPath,
        *,
        source: StrPath | None = None,
        rows: Sequence[int] | None = None,
    ) -> list[Path]: ...
    @overload
    def __call__(
        self, names: Sequence[str], folder: StrPath, *, required: bool, **place: Any
    ) -> list[Path | None]: ...
    def __call__(self, names: Sequence[str], folder: StrPath, **options: Any) -> list[Any]:
        return _match(names, folder, self.kind, **options)


# Masks are sought among lossless files only, so `a.jpg` finds the mask `a.png`.
match_images, match_masks = _Matcher("image"), _Matcher("mask")


def _match(
    names: Sequence[str],
    folder: StrPath,
    kind: str,
    source: StrPath | None = None,
    rows: Sequence[int] | None = None,
    required: bool = True,
) -> list[Path | None]:
    """Return the file in `folder` for each name.

    A name may differ from its file in letter case, suffix, leading folders, kind of slash and
    leading zeros. The closest spelling wins; a tie, or two names for one file, is an error.

    Args:
        source: The file that the names came from, for messages.
        rows: Each name's row in that file, for messages.
        required: Whether a name without a file is an error. If not, it gives None.
    """

    def place(index: int) -> str:
        row = f", row {rows[index]}" if rows is not None and len(rows) else ""
        return f"{source}{row}: " if source else ""

    files = FileIndex(relative_names(folder, kind))
    owners: dict[str, int] = {}
    paths: list[Path | None] = []
    for index, name in enumerate(names):
        found = files.find(name)
        if len(found) > 1:
            raise InputError(
                f"{place(index)}'{name}' fits several {kind}s in {folder}: "
                f"{', '.join(found[:3])}. Give its sub-folder and suffix, or a narrower folder."
            )
        if found and (first := owners.setdefault(found[0], index)) != index:
            raise InputError(
                f"{place(index)}'{name}' and '{names[first]}' both stand for "
                f"{Path(folder, found[0])}. List each image once."
            )
        paths.append(Path(folder, found[0]) if found else None)
    missing = [index for index, path in enumerate(paths) if path is None]
    if missing and required:
        raise InputError(
            f"{place(missing[0])}no {kind} for '{names[missing[0]]}' in {folder} "
            f"({len(missing)} of {len(names)} are missing). "
            f"The folder holds names such as {', '.join(files.names[:3])}."
        )
    return paths


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES) else name


def _folded_stem(name: str) -> str:
    return _fold(_stem(name))


def _without_zeros(name: str) -> str:
    folder, slash, stem = _folded_stem(name).rpartition("/")
    number = _NUMBER.fullmatch(stem)
    return folder + slash + (number[1] if number else stem)


def _tails(path: str) -> list[str]:
    """'a/b/c' gives 'b/c' and 'c'."""
    if "/" not in path:
        return []
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]


_Spelling = Callable[[str], str]
_Index = dict[str, list[str]]
# How to spell the name and the file, from the closest match to the loosest.
_SPELLINGS: tuple[tuple[_Spelling, _Spelling], ...] = (
    (str, str),
    (_fold, _fold),
    (str, _stem),
    (_stem, _stem),
    (_folded_stem, _folded_stem),
    (_without_zeros, _without_zeros),
)


class FileIndex:
    """A folder's files, indexed under each spelling when it is first needed."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._indices: dict[_Spelling, tuple[_Index, _Index]] = {}

    def find(self, name: str) -> list[str]:
        """Return the files that fit `name` most closely."""
        name = name.strip().replace("\\", "/").removeprefix("./")
        for spell_name, spell_file in _SPELLINGS:
            whole, tails = self._index(spell_file)
            key = spell_name(name)
            if found := whole.get(key) or tails.get(key):
                return found
        # The name may start above the folder. It must then end in a file's whole relative path,
        # so that site2/a.jpg never stands for site1/a.jpg.
        for tail in _tails(name):
            for spell_name, spell_file in _SPELLINGS:
                if found := self._index(spell_file)[0].get(spell_name(tail)):
                    return found
        return []

    def _index(self, spell: _Spelling) -> tuple[_Index, _Index]:
        if spell not in self._indices:
            whole, tails = self._indices[spell] = defaultdict(list), defaultdict(list)
            for name in self.names:
                key = spell(name)
                whole[key].append(name)
                for tail in _tails(key):
                    tails[tail].append(name)
        return self._indices[spell]
