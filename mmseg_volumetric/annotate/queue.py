"""Which images the page shows, and in what order."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import match_images
from mmseg_volumetric.sizes import ReadOptions, headings, read_list
from mmseg_volumetric.sizes.sheets import heading_row, text_records
from mmseg_volumetric.sizes.text import unescape

Doubts = dict[str, list[dict[str, str]]]

_DOUBT_COLUMNS = ("class", "stated", "predicted")
# Control characters, outer spaces, backslashes and undecodable bytes would not be read back.
_UNWRITABLE = re.compile(r"[\x00-\x1f\\\ud800-\udfff]|^\s")


def build_queue(
    folder: Path,
    everything: list[str],
    names: Sequence[str] | StrPath | None,
    audit: StrPath | None,
) -> tuple[list[str], Doubts]:
    """Return the images with the doubtful ones first, and what `audit` doubts in each."""
    images = everything
    if names is not None:
        source = names if isinstance(names, str | PathLike) else None
        listed = read_list(names) if isinstance(names, str | PathLike) else names
        images = _found(listed, folder, source)
    if not images:
        raise InputError("The list of images is empty.")
    for image in filter(_UNWRITABLE.search, images):
        raise InputError(
            f"{folder}: the name {image!r} cannot be held in a table. Rename the file."
        )
    doubts = {} if audit is None else _read_audit(Path(audit), folder)
    shown = set(images)
    doubts = {image: rows for image, rows in doubts.items() if image in shown}
    return [*doubts, *(image for image in images if image not in doubts)], doubts


def _found(names: Sequence[str], folder: Path, source: StrPath | None) -> list[str]:
    paths = match_images(names, folder, source=source)
    return [path.relative_to(folder).as_posix() for path in paths]


def _read_audit(path: Path, folder: Path) -> Doubts:
    records = list(text_records(path, ReadOptions())[1])
    start = heading_row(records, str(path), ReadOptions())
    keys = list(map(headings.key, records[start]))
    if "image" not in keys or "class" not in keys:
        raise InputError(f"{path} is not the output of audit: it needs columns image and class.")
    doubts: Doubts = {}
    for record in records[start + 1 :]:
        row = {key: unescape(text.strip()) for key, text in zip(keys, record, strict=False)}
        if row.get("image"):
            doubts.setdefault(row["image"], []).append({c: row.get(c, "") for c in _DOUBT_COLUMNS})
    return dict(zip(_found(list(doubts), folder, path), doubts.values(), strict=True))
