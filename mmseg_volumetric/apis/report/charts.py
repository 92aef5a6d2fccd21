"""SVG paths for the report's charts, in a square of side 100 whose y axis points down."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmseg_volumetric.sizes import SizeTable

MOST_MARKS = 400
CURVE_POINTS = 60


def position(share: ArrayLike) -> NDArray[Any]:
    """A square-root axis, which gives small sizes room."""
    return 100 * np.sqrt(share)


TICKS = {percent: float(position(percent / 100)) for percent in (0, 1, 5, 15, 40, 100)}


class Scatter(NamedTuple):
    """Each stated range as a level line at its predicted size, by whether it holds that size."""

    inside: str
    outside: str


class Curve(NamedTuple):
    points: str
    top: float
    steps: int


def scatter(table: SizeTable, shares: NDArray[np.float64], column: int) -> Scatter:
    lower, upper, share = (values[:, column] for values in (table.lower, table.upper, shares))
    rows = np.flatnonzero((upper - lower < 1) & (upper + share > 0))
    rows = rows[:: max(1, -(-len(rows) // MOST_MARKS))]
    left, right, level = position(lower), position(upper), 100 - position(share)
    # An exact size is never met exactly, so allow for the width of its mark.
    inside = np.abs(position(share) - position(share.clip(lower, upper))) < 1.5
    return Scatter(
        *(
            "".join(f"M{left[row]:.1f} {level[row]:.1f}H{right[row]:.1f}" for row in chosen)
            for chosen in (rows[inside[rows]], rows[~inside[rows]])
        )
    )


def curve(losses: Sequence[float]) -> Curve:
    parts = np.array_split(np.array(losses), min(CURVE_POINTS, len(losses)))
    means = np.array([part.mean() for part in parts])
    top = max(float(means.max()), 1e-9)
    across = np.linspace(0, 100, len(means))
    points = (f"{x:.1f},{100 - 100 * y / top:.1f}" for x, y in zip(across, means, strict=True))
    return Curve(" ".join(points), top, len(losses))
