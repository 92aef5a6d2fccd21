"""Rules that span a row. Labels are arrays (4, rows, classes): lower, upper, target, presence."""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.float64]

# A row that misses 100% by this much does so by intent, not by loose guessing.
CLEAR_MARGIN = 0.1


def fill_rest(labels: Labels, rest: NDArray[np.bool_]) -> None:
    """Give each row's `rest` cell what the other cells leave."""
    rows, columns = np.nonzero(rest)
    others = labels[:3, rows]
    others[:, np.arange(len(rows)), columns] = 0
    # Without rounding, 1 - (0.7 + 0.2 + 0.1) would leave a trace that counts as present.
    upper, lower, target = np.maximum((1 - others.sum(2)).round(12), 0) + 0.0
    target[upper == 0] = 0
    labels[:, rows, columns] = lower, upper, target, lower > 0


def mostly_short(labels: Labels) -> bool:
    """Whether most of the fully sized rows clearly leave part of the image over."""
    sized = ~np.isnan(labels[2]).any(1)
    short = labels[1].sum(1) <= 1 - CLEAR_MARGIN + 1e-9
    return bool(short.sum() * 2 > (sized | short).sum())


def mostly_over(labels: Labels) -> bool:
    return bool((labels[0].sum(1) > 1 + CLEAR_MARGIN + 1e-9).mean() > 0.5)


def normalise(labels: Labels, fixed: NDArray[np.bool_], both_ways: bool) -> int:
    """Scale rows whose targets pass 100% down to it, and return how many were scaled.

    Cells marked `fixed` are left out. With `both_ways`, fully sized rows are scaled up too.
    """
    sized = ~np.isnan(labels[2]) & ~fixed
    totals = np.where(sized, labels[2], 0).sum(1).round(12)
    chosen = totals > 1
    if both_ways:
        chosen |= sized.all(1) & (totals > 0) & (totals < 1)
    cells = sized & chosen[:, None]
    labels[:3, cells] = np.minimum(labels[:3, cells] / totals[np.nonzero(cells)[0]], 1)
    return int(chosen.sum())


def merge_observers(labels: Labels, image_of: NDArray[np.intp]) -> Labels:
    """Merge the rows of each image: the widest bounds, and the mean of the targets.

    A size outranks `yes` and `?`. A class is present only if nobody found it absent.
    """
    order = np.argsort(image_of, kind="stable")
    starts = np.flatnonzero(np.diff(image_of[order], prepend=-1))
    lower, upper, target, present = labels[:, order]

    def anyone(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.logical_or.reduceat(marks, starts)

    sized = ~np.isnan(target)
    seen = anyone(present > 0)
    # `yes` against 0 leaves only doubt, so there every answer counts.
    disputed = anyone((present > 0) & ~sized) & ~anyone(sized & (upper > 0))
    counted = sized | (disputed | ~anyone(sized))[image_of[order]]
    low = np.minimum.reduceat(np.where(counted, lower, 1), starts)
    high = np.maximum.reduceat(np.where(counted, upper, 0), starts)
    sums = np.add.reduceat(np.where(counted, target, 0), starts)
    mean = (sums / np.add.reduceat(counted, starts, dtype=np.intp)).clip(low, high)
    return np.array([low, high, mean, seen & ~anyone(upper == 0)])
