"""Turning a grid's texts into labels: the unit, scale codes, and columns that are no class."""

import re
from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes import headings
from mmseg_volumetric.sizes.cells import REST, UNKNOWN, CellError, Size, canonical, parse_cell
from mmseg_volumetric.sizes.grid import Grid
from mmseg_volumetric.sizes.scales import Scale

_BATCH = 500
_LARGEST_CODE = 12  # Of any named scale.
_PLAIN = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?:-([0-9]+(?:\.[0-9]+)?))?(%?)")
_NAME_THE_CLASSES = "If this column is not a class, name the classes with --classes."


@dataclass(frozen=True)
class Values:
    """What each of a grid's distinct texts means. Index these with the grid's cells.

    Attributes:
        sizes: Lower bound, upper bound, target and presence (4, texts).
        rest: The texts that say `rest`.
        bare: The texts whose number has no unit.
        faults: Why a text is no size.
    """

    sizes: NDArray[np.float64]
    rest: NDArray[np.bool_]
    bare: NDArray[np.bool_]
    faults: dict[int, str]


def parse_values(grid: Grid, unit: str, scale: Scale | None) -> Values:
    count = len(grid.texts)
    sizes = np.repeat(np.array(UNKNOWN)[:, None], count, 1)
    values = Values(sizes, np.zeros(count, bool), np.zeros(count, bool), {})
    used = np.zeros(count, bool)
    used[grid.cells] = True
    used[0] = False
    indices = np.flatnonzero(used)
    for index in indices.tolist() if scale else _parse_plain(grid, indices, unit, values):
        text = canonical(grid.texts[index])
        if text == REST:
            values.rest[index] = True
            continue
        values.bare[index] = "%" not in text and any(map(str.isdigit, text))
        try:
            values.sizes[:, index] = _parse_code(text, scale) if scale else parse_cell(text, unit)
        except CellError as error:
            fraction = unit == "fraction" and values.bare[index]
            values.faults[index] = f"{error}{' Bare numbers are fractions here.' * bool(fraction)}"
    return values


def _parse_plain(grid: Grid, indices: NDArray[np.intp], unit: str, values: Values) -> list[int]:
    """Parse simple sizes in bulk, as measured ones are all distinct. Return the other texts."""
    others, shift = [], "e-2" if unit == "percent" else ""
    for first in range(0, len(indices), _BATCH):
        batch = indices[first : first + _BATCH]
        found = list(map(_PLAIN.fullmatch, map(grid.texts.__getitem__, batch.tolist())))
        plain = np.fromiter(map(bool, found), bool, len(found))
        parts = list(map(re.Match.groups, filter(None, found)))
        lower = np.array([float(low + ("e-2" if sign else shift)) for low, _, sign in parts])
        ends = [
            float(high + ("e-2" if sign else shift)) if high else nan for _, high, sign in parts
        ]
        upper = np.where(np.isnan(ends), lower, ends)
        values.sizes[:, batch[plain]] = lower, upper, (lower + upper) / 2, upper > 0
        values.bare[batch[plain]] = [not sign for _, _, sign in parts]
        # Faults, and the range that is only a tag, are left to the full grammar.
        plain[plain] = (lower <= upper) & (upper <= 1) & ((lower > 0) | (upper < 1))
        others += batch[~plain].tolist()
    return others


def _parse_code(text: str, scale: Scale) -> Size:
    code = re.sub(r"(?<=\d)[.,]0+$", "", text)
    if code in scale.codes:
        return scale.codes[code]
    if "%" in text or not re.fullmatch(r"[\d.,]+[a-z]?|[r+]", text):
        return parse_cell(text)
    raise CellError(f"is not a code of the scale {scale.name}: {', '.join(sorted(scale.codes))}.")


def raise_faults(grid: Grid, values: Values, classes_named: bool) -> None:
    if not values.faults:
        return
    faulty = np.zeros(len(grid.texts), bool)
    faulty[list(values.faults)] = True
    wrong = faulty[grid.cells]
    row, column = divmod(int(wrong.argmax()), wrong.shape[1])
    message = f"{grid.quote_first(wrong)} {values.faults[grid.cells[row, column]]}"
    mostly = wrong[:, column].sum() * 2 > (grid.cells[:, column] > 0).sum()
    if not classes_named and (mostly or headings.is_metadata(grid.headings[column])):
        message += f" {_NAME_THE_CLASSES}"
    if (count := wrong.sum()) > 1:
        message += f" In all, {count} cells cannot be read."
    raise InputError(message)


def refuse_other_columns(grid: Grid, values: Values) -> None:
    """Stop at a column that reads as sizes but looks like a total, a counter or a note."""
    exact = np.where(values.sizes[0] == values.sizes[1], values.sizes[0], np.nan)
    exact[0] = 0
    sample = grid.cells[:1000]
    numbers, bare = exact[sample], values.bare[sample]
    totals = numbers.sum(1)
    for column, heading in enumerate(grid.headings):
        own = numbers[:, column]
        parts = (numbers > 0).sum(1) - (own > 0)
        if headings.key(heading) in headings.SUMMARY:
            kind = "a total"
        elif headings.is_metadata(heading):
            kind = "a note on the image"
        elif len(own) > 2 and parts.max() > 1 and _is_total(own, totals - own):
            kind = "the sum of the others"
        elif len(own) > 3 and bare[:, column].all() and np.allclose(np.diff(own), 0.01):
            kind = "a row counter"
        elif len(own) > 2 and np.mean((own > 0.02) & np.isclose(totals - own, 1)) >= 0.8:
            kind = "another measure, as the others add up to 100% without it"
        else:
            continue
        raise InputError(
            f"{grid.origin}: the column '{heading}' looks like {kind}. "
            "Name the classes with --classes."
        )


def _is_total(own: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    # A class that is always half of the image equals the rest too.
    own, others = own[own > 0], others[own > 0]
    agree = np.isclose(own, others, rtol=0.02, atol=0)
    return agree.size > 0 and agree.mean() >= 0.8 and not np.allclose(own, 0.5, atol=0.01)


def infer_unit(grid: Grid, values: Values) -> str:
    """Return the unit of bare numbers, given `values` that were parsed as percent."""
    lower, upper = values.sizes[:2]
    bare = values.bare & (upper > 0)
    if not bare.any():
        return "percent"
    # The number as typed; for ">65" that is the lower bound.
    typed = np.where((upper == 1) & (lower > 0), lower, upper) * 100
    cells = bare[grid.cells]
    sums = np.where(bare, typed, 0)[grid.cells].sum(1)
    decimals = bare & ~np.isclose(typed, typed.round())
    with_sign = (~values.bare & (values.sizes[2] > 0)).any()
    if not decimals.any():
        small = typed[bare].max() < _LARGEST_CODE + 0.5 and (lower == upper)[bare].all()
        if small and not with_sign and np.mean(abs(sums[cells.any(1)] - 100) <= 5) <= 0.5:
            raise InputError(
                f"{grid.quote_first(cells)} may be a percentage or a code, as the table holds only "
                "small whole numbers. Pass --unit percent, --scale tags for 0 and 1, or --scale "
                "with the name of a cover scale."
            )
        return "percent"
    if not with_sign and np.mean(abs(sums[decimals[grid.cells].any(1)] - 1) <= 0.05) > 0.5:
        return "fraction"
    if typed[bare].max() <= 1 + 1e-9:
        raise InputError(
            f"{grid.quote_first(cells)} may be a fraction or a percentage, as no bare number is "
            "above 1. Pass --unit fraction or --unit percent."
        )
    return "percent"
