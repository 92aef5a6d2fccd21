"""Scales: the buckets that sizes fall in, and the codes that stand for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.cells import ABSENT, PRESENT, Size, between, parse_cell, plain_cell


@dataclass(frozen=True, eq=False)
class Scale:
    """A way to give sizes.

    Attributes:
        name: What `--scale` calls it.
        edges: Bucket edges as shares, from 0 to 1. Empty for exact sizes.
        codes: What each code in a table means.
    """

    name: str
    edges: tuple[float, ...] = ()
    codes: Mapping[str, Size] = field(default_factory=dict)

    def bucket(self, shares: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return k where edges[k - 1] < share <= edges[k], and 0 for a share of 0.

        A pixel count divided by a total is rounded correctly, and so is each edge. So 30 pixels
        of 100 equal the edge 30% exactly, and cannot slip into the next bucket.
        """
        return np.searchsorted(self.edges, shares, side="left")


def _numbered(name: str, edges: str, first: int = 1) -> Scale:
    """Build a scale whose buckets have the codes `first`, `first + 1` and so on."""
    shares = tuple(parse_cell(edge).upper for edge in edges.split())
    codes = {str(code): between(*ends) for code, ends in enumerate(pairwise(shares), first)}
    return Scale(name, shares, {str(first - 1): ABSENT} | codes)


def _with(scale: Scale, cells: Mapping[str, str]) -> Scale:
    codes = {code: parse_cell(cell) for code, cell in cells.items()}
    return Scale(scale.name, scale.edges, {**scale.codes, **codes})


_HORSFALL_BARRATT = "0 3 6 12 25 50 75 87 94 97 100"
SCALES = {
    scale.name: scale
    for scale in (
        _numbered("graded", "0 0.5 1 2 4 8 15 25 40 65 100"),
        _numbered("tenths", "0 10 20 30 40 50 60 70 80 90 100"),
        Scale("exact"),
        Scale("tags", (0.0, 1.0), {"0": ABSENT, "1": PRESENT}),
        _numbered("daubenmire", "0 5 25 50 75 95 100"),
        _with(
            _numbered("braun-blanquet", "0 5 25 50 75 100"),
            {"r": "<5", "+": "<5", "2m": "<5", "2a": "5-15", "2b": "15-25", ".": "0"},
        ),
        _with(
            _numbered("domin", "0 4 10 25 33 50 75 90 100", first=3),
            {"0": "0", "+": "<4", "1": "<4", "2": "<4"},
        ),
        _with(_numbered("horsfall-barratt", _HORSFALL_BARRATT, first=2), {"12": "100"}),
        _with(_numbered("horsfall-barratt-0", _HORSFALL_BARRATT), {"11": "100"}),
        _with(
            _numbered("oktas", "0 18.75 31.25 43.75 56.25 68.75 81.25 100"), {"8": "100", "9": "?"}
        ),
    )
}


def get_scale(scale: str | Sequence[float] | Scale) -> Scale:
    """Return a named scale, or build one from edges in percent, such as "0,5,25,100"."""
    if isinstance(scale, Scale):
        return scale
    text = scale if isinstance(scale, str) else ",".join(map(str, scale))
    if named := SCALES.get(text.strip().lower().replace("_", "-")):
        return named
    try:
        edges = [float(edge) for edge in text.replace("%", "").split(",")]
    except ValueError:
        raise InputError(
            f"'{text}' is not a scale. Choose from {', '.join(SCALES)}, "
            "or give edges in percent, such as 0,5,25,50,100."
        ) from None
    if edges[0] != 0 or edges[-1] != 100 or not all(a < b for a, b in pairwise(edges)):
        raise InputError(f"The edges {text} must rise from 0 to 100.")
    return _numbered(text, " ".join(str(abs(edge)) for edge in edges))


def bucket_cells(scale: str | Sequence[float] | Scale) -> list[str]:
    """Spell each bucket as a table's cell, from the smallest up. Exact sizes have none."""
    return [str(plain_cell(between(*ends))) for ends in pairwise(get_scale(scale).edges)]
