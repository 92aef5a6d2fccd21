"""Listing the images or masks of a folder."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath

MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".webp", *MASK_SUFFIXES)


def list_images(folder: StrPath) -> list[Path]:
    """Return the images in `folder` and its sub-folders, sorted. Hidden files are skipped."""
    return [Path(folder, name) for name in relative_names(folder, "image")]


def list_masks(folder: StrPath) -> list[Path]:
    """Like `list_images`, for the lossless formats that can hold a mask."""
    return [Path(folder, name) for name in relative_names(folder, "mask")]


def relative_names(folder: StrPath, kind: str) -> list[str]:
    """Return the sorted paths below `folder`, with forward slashes, of each "image" or "mask"."""
    if not os.path.isdir(folder):
        fault = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise InputError(f"The {kind} folder {folder} {fault}.")
    suffixes = MASK_SUFFIXES if kind == "mask" else IMAGE_SUFFIXES
    everything = list(walk(os.fspath(folder)))
    if names := sorted(name for name in everything if name.lower().endswith(suffixes)):
        return names
    counts = Counter(os.path.splitext(name)[1].lower() or "no suffix" for name in everything)
    found = ", ".join(f"{suffix} ({count})" for suffix, count in counts.most_common(8))
    advice = ""
    if kind == "mask" and counts.keys() & {".jpg", ".jpeg"}:
        advice = " JPEG changes pixel values, so export the masks again as PNG."
    raise InputError(
        f"{folder} holds no {kind}s. Sought: {', '.join(suffixes)}. "
        f"Found: {found or 'no files'}.{advice}"
    )


def walk(folder: str, prefix: str = "", parents: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the path below `folder`, with forward slashes, of each file that is not hidden."""
    # Data sets are often assembled from links, so follow them, but not in a circle.
    real = os.path.realpath(folder)
    if real in parents:
        return
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if entry.is_dir():
            yield from walk(entry.path, f"{prefix}{entry.name}/", parents | {real})
        else:
            yield prefix + entry.name


def output_stems(names: Sequence[str]) -> list[str]:
    """Each name without its suffix, or with it where two outputs would otherwise be one file."""
    stems = [name.rpartition(".")[0] or name for name in names]
    uses = Counter(stem.casefold() for stem in stems)
    taken = {stem for stem, count in uses.items() if count == 1}
    for index, name in enumerate(names):
        if uses[stems[index].casefold()] > 1:
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            stems[index] = name
    return stems
