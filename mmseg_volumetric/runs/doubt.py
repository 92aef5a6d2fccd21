"""Ranking the table's entries by how much the model disbelieves them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.sizes import SizeTable
from mmseg_volumetric.sizes.cells import Size, full_cell, plain_cell

# Sizes are compared by their ratio, but nobody judges shares well below this one.
SMALLEST = 0.005
# A class's own misfit counts for no less than this, so that one near miss cannot lead the list.
LEAST_MISFIT = 0.2


class Suspect(NamedTuple):
    """A table entry, its size as stated and as predicted, and the doubt in it (0 is none)."""

    image: str
    name: str
    stated: str
    predicted: float
    doubt: float


def misfits(table: SizeTable, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """The log ratio of each predicted share to its stated range."""
    nearest = shares.clip(table.lower, table.upper)
    return np.abs(np.log((shares + SMALLEST) / (nearest + SMALLEST)))


def doubts(table: SizeTable, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each entry's misfit, over the usual one of its class.

    In a row that cannot add up, the entry that is furthest off gains 3.
    """
    misfit = misfits(table, shares)
    usual = (misfit * table.present).sum(0) / np.maximum(table.present.sum(0), 1)
    doubt = misfit / (usual + LEAST_MISFIT)
    rows = np.flatnonzero(table.infeasible)
    doubt[rows, doubt[rows].argmax(1)] += 3
    return doubt


def suspects(table: SizeTable, shares: NDArray[np.float64]) -> list[Suspect]:
    """The entries that the prediction contradicts, most doubtful first."""
    doubt = doubts(table, shares)
    found = []
    for at in zip(*doubt.nonzero(), strict=True):
        fields = table.lower, table.upper, table.target, table.present
        size = Size(*(values[at].item() for values in fields))
        image, name = table.images[at[0]], table.classes[at[1]]
        stated = plain_cell(size) or full_cell(size)
        found.append(Suspect(image, name, stated, shares[at].item(), doubt[at].item()))
    return sorted(found, key=lambda suspect: -suspect.doubt)
