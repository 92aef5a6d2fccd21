"""Text as people and spreadsheets write it."""

import re
import unicodedata
from pathlib import Path

import ftfy

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath

MAX_BYTES = 500_000_000
_FORMULA = re.compile(r"'*[=+\-@]")


def read_bytes(path: StrPath, limit: int = MAX_BYTES) -> bytes:
    try:
        if Path(path).stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: StrPath, encoding: str | None = None) -> str:
    data = read_bytes(path)
    try:
        text = data.decode(encoding) if encoding else ftfy.guess_bytes(data)[0]
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be decoded: {error}. Check --encoding.") from None
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as UTF-8, or name its --encoding.")
    return text.removeprefix("\ufeff")


def tidy(name: str) -> str:
    """Drop what cannot be seen in a name: outer spaces, line breaks and zero-width marks."""
    return unicodedata.normalize("NFC", " ".join(re.sub("[\u200b\ufeff]", "", name).split()))


def fold(name: str) -> str:
    """Return the key under which two spellings of a class or heading are the same."""
    return tidy(unicodedata.normalize("NFKC", name).replace("_", " ")).casefold().rstrip(".")


def escape(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def unescape(name: str) -> str:
    return name[1:] if name[:1] == "'" and _FORMULA.match(name) else name
