"""The grammar of one cell, in both directions."""

import re
import unicodedata
from decimal import Decimal
from math import isnan, nan
from typing import NamedTuple


class Size(NamedTuple):
    """One label, in shares of the image. The target is NaN where there is none."""

    lower: float
    upper: float
    target: float
    present: bool


ABSENT = Size(0.0, 0.0, 0.0, False)
PRESENT = Size(0.0, 1.0, nan, True)
UNKNOWN = Size(0.0, 1.0, nan, False)
REST = "rest"
WORDS = {
    **dict.fromkeys(("no", "n", "-", "--", "none", "absent", "false", "✗", "☐"), ABSENT),
    **dict.fromkeys(("yes", "y", "x", "present", "true", "✓", "✔", "☑"), PRESENT),
    **dict.fromkeys(("?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "unknown"), UNKNOWN),
}

_NUMBER = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]{1,3})?"
_AMOUNT = rf"({_NUMBER})%?"
_POINT = re.compile(rf"(?:~|≈|\+|ca\.?|c\.|about|approx\.?)?{_AMOUNT}")
_RANGE = re.compile(rf">?{_AMOUNT}(?:--?|to|~)<?{_AMOUNT}")
_BELOW = re.compile(rf"(?:<=?|≤|under|upto){_AMOUNT}")
_ABOVE = re.compile(rf"(?:>=?|≥|over){_AMOUNT}|{_AMOUNT}\+%?")
_SPREAD = re.compile(rf"{_AMOUNT}(?:±|\+/?-){_AMOUNT}")
_FULL = re.compile(rf"(?:({_NUMBER})%)?(\?|yes)?\(({_NUMBER})-({_NUMBER})%\)")
_MONTH = "jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz]"
_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+|\d+/\d+$|\d+[-/.]?(?:{_MONTH})|(?:{_MONTH})\w*[-/.]?\d")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"\u200b": ""})


class CellError(ValueError):
    """A cell is no size. The message goes on from the cell's quoted text."""


def canonical(text: str) -> str:
    """Reduce a cell to lower case, with plain dashes and only the spaces between digits."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    return re.sub(r"(?<![0-9])\s+|\s+(?![0-9])", "", text.lower()).removeprefix("'")


def parse_cell(text: str, unit: str = "percent") -> Size:
    """Parse a canonical cell. `unit` is that of numbers written without a percent sign."""
    if text in WORDS:
        return WORDS[text]
    shift = 2 if unit == "percent" or "%" in text else 0

    def share(number: str) -> float:
        # Shifting the decimal point, unlike dividing, gives back exactly what was written.
        return float(Decimal(number.replace(",", ".")).scaleb(-shift))

    if match := _POINT.fullmatch(text):
        return _checked(between(share(match[1]), share(match[1])), text)
    if match := _RANGE.fullmatch(text):
        return _checked(between(share(match[1]), share(match[2])), text)
    if match := _BELOW.fullmatch(text):
        return _checked(between(0.0, share(match[1])), text)
    if match := _ABOVE.fullmatch(text):
        return _checked(between(share(match[1] or match[2]), 1.0), text)
    if match := _SPREAD.fullmatch(text):
        centre, spread = share(match[1]), share(match[2])
        lower, upper = max(0.0, round(centre - spread, 12)), min(1.0, round(centre + spread, 12))
        return _checked(Size(lower, upper, centre, centre > 0), text)
    if match := _FULL.fullmatch(text):
        target, upper = share(match[1]) if match[1] else nan, share(match[4])
        return _checked(Size(share(match[3]), upper, target, match[2] != "?" and upper > 0), text)
    raise CellError(_diagnose(text))


def size_or_none(text: str) -> Size | None:
    """Parse a cell as typed, in percent. `rest` and anything that is no size give None."""
    try:
        return parse_cell(canonical(text))
    except CellError:
        return None


def between(lower: float, upper: float) -> Size:
    """The label for a range. All of 0 to 100% is only a tag, and must not pull towards 50%."""
    if (lower, upper) == (0, 1):
        return PRESENT
    return Size(lower, upper, (lower + upper) / 2, upper > 0)


def plain_cell(size: Size) -> str | None:
    """Spell a label as a word, a size or a range; None if only `full_cell` can hold it."""
    lower, upper, target, present = size
    if upper == 0:
        return "0"
    if isnan(target):
        return ("yes" if present else "?") if (lower, upper) == (0, 1) else None
    if size != between(lower, upper):
        return None
    return f"{percent(upper)}%" if lower == upper else f"{percent(lower)}-{percent(upper)}%"


def full_cell(size: Size) -> str:
    """Spell any label: the target, `?` unless the class is surely present, and the bounds."""
    head = "" if isnan(size.target) else f"{percent(size.target)}%"
    head = (head or "yes") if size.present else f"{head}?"
    return f"{head} ({percent(size.lower)}-{percent(size.upper)}%)"


def percent(share: float) -> str:
    if round(share, 6) == share:  # As all measured sizes are. Decimal is slow.
        return f"{100 * share + 0.0:.4f}".rstrip("0").rstrip(".")
    return format(Decimal(repr(share + 0.0)).scaleb(2).normalize(), "f")


def _checked(size: Size, text: str) -> Size:
    if max(size.lower, size.upper) > 1 or size.target > 1:
        serial = re.fullmatch("[34][0-9]{4}", text)
        hint = " It may be a range that a spreadsheet turned into a date." if serial else ""
        raise CellError(f"is over 100%.{hint}")
    if size.lower > size.upper:
        raise CellError("is a range that ends below its start.")
    if size.target < size.lower or size.target > size.upper:
        raise CellError("has a target outside its bounds.")
    return size


def _diagnose(text: str) -> str:
    if _DATE.match(text):
        return (
            "looks like a date. Spreadsheets turn a range such as 10-20 into one: "
            "type it again with the percent sign, as 10-20%."
        )
    if text.startswith("="):
        return "is a formula with no stored result. Open the file in a spreadsheet and save it."
    if text.startswith("-") and _POINT.fullmatch(text[1:]):
        return "is negative. Write ? for a size that is not known."
    if text in ("r", "+", "2a", "2b", "2m"):
        return "looks like a code of a cover scale. Name the scale with --scale."
    return "is not a size. Write 40%, 10-20%, <5%, >65%, 0, yes, ? or rest."
