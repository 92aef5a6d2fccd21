"""Replacing wrong sizes by a model's own, for training. The user's table stays as it is."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.runs.doubt import SMALLEST, doubts, misfits
from mmseg_volumetric.sizes import SizeTable

BLUNDER_FACTOR, BLUNDER_DOUBT = 3, 2
# A model misses about 1% of true sizes that badly. Sizes that are merely rough stay below this
# too, and train better as they are.
LEAST_BLUNDER_SHARE, LEAST_BLUNDERS = 0.035, 5
# A poor model contradicts a true table too, so the table must also contradict itself.
LEAST_INFEASIBLE_SHARE = 0.05
MENDED_DOUBT = 1.3
# A mended size is only a guess, so its range reaches this factor either way.
MENDED_SPREAD = 1.4


def has_blunders(table: SizeTable, shares: NDArray[np.float64]) -> bool:
    """Whether more sizes are far from the predicted `shares` than a model's own errors explain."""
    if table.infeasible.mean() < LEAST_INFEASIBLE_SHARE:
        return False
    far = misfits(table, shares) > np.log(BLUNDER_FACTOR)
    blunders = (far & (doubts(table, shares) > BLUNDER_DOUBT))[table.target > 0]
    return blunders.sum() >= max(LEAST_BLUNDERS, LEAST_BLUNDER_SHARE * blunders.size)


def mend(table: SizeTable, shares: NDArray[np.float64]) -> SizeTable:
    """The table with `shares` in place of its doubtful sizes. No class comes or goes."""
    doubted = (doubts(table, shares) > MENDED_DOUBT) & (table.target > 0)
    guess = shares.clip(min=SMALLEST / 2)
    return replace(
        table,
        lower=np.where(doubted, guess / MENDED_SPREAD, table.lower),
        upper=np.where(doubted, (guess * MENDED_SPREAD).clip(max=1), table.upper),
        target=np.where(doubted, guess, table.target),
    )
