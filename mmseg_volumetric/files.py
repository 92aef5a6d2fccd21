"""Writing files so that a kill never leaves half of one."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from mmseg_volumetric.errors import InputError

StrPath = str | os.PathLike[str]
# The glob for the stem of a draft that a kill has left behind.
DRAFT_PATTERN = "." + "[0-9a-f]" * 32


class Text(str):
    """A user's text in a config. MMEngine would expand `{{...}}` in it on loading a saved copy."""

    def __repr__(self) -> str:
        return super().__repr__().replace("{", r"\x7b")


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a hidden file beside `path`, with its suffix, which replaces `path` on success."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def refuse_overwrite(path: StrPath, overwrite: bool) -> None:
    if not overwrite and Path(path).exists():
        raise InputError(f"{path} exists already. Choose another name, or pass --overwrite.")


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
