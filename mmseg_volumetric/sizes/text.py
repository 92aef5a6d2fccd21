"""Text as people and spreadsheets write it."""

import os
import re
import unicodedata
from functools import lru_cache

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath

MAX_BYTES = 500_000_000
_FORMULA = re.compile(r"'*[=+\-@]")


def read_bytes(path: StrPath, limit: int = MAX_BYTES) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
            return file.read()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: StrPath, encoding: str | None = None) -> str:
    data = read_bytes(path)
    try:
        text = data.decode(encoding or "ascii") if encoding or data.isascii() else _guess(data)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be decoded: {error}. Check --encoding.") from None
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as UTF-8, or name its --encoding.")
    return text.removeprefix("\ufeff")


def _guess(data: bytes) -> str:
    import ftfy  # It is slow to load, and to read a large file.

    return ftfy.guess_bytes(data)[0]


@lru_cache(4096)  # Importers ask about the same few class names for every image.
def tidy(name: str) -> str:
    """Drop what cannot be seen in a name: outer spaces, line breaks and zero-width marks."""
    return unicodedata.normalize("NFC", " ".join(re.sub("[\u200b\ufeff]", "", name).split()))


@lru_cache(4096)
def fold(name: str) -> str:
    """Return the key under which two spellings of a class or heading are the same."""
    return tidy(unicodedata.normalize("NFKC", name).replace("_", " ")).casefold().rstrip(".")


def escape(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def unescape(name: str) -> str:
    return name[1:] if name[:1] == "'" and _FORMULA.match(name) else name
