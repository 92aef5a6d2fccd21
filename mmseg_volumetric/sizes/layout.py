"""What the wide and the long form are both brought to, and the checks that they share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.grid import Grid
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.text import fold, tidy

BACKGROUND = "background"


@dataclass(frozen=True, eq=False)
class Layout:
    """One row for each image and observer, and one column for each class.

    Attributes:
        grid: The size cells, headed by class names.
        images: Each row's image. Names repeat only where there are several observers.
        rows: Each row's number in the file.
        unit: The unit that the headings state, if any.
        ignored: The headings of columns that are no class.
        cautions: Doubts to show the user.
        long: Whether the file gave one row for each image and class.
    """

    grid: Grid
    images: list[str]
    rows: list[int]
    unit: str | None
    ignored: list[str]
    cautions: tuple[str, ...] = ()
    long: bool = False


def remainder_name(options: ReadOptions) -> str:
    """Return the class that may take what the others leave; "" if none may."""
    name = tidy(options.background or BACKGROUND)
    return "" if fold(name) == "none" else name


def observers(grid: Grid, column: int) -> list[str]:
    return list(map(fold, grid.column(column)))


def require_names(grid: Grid, image: int, sized: NDArray[np.bool_]) -> None:
    if (nameless := np.flatnonzero(sized & (grid.cells[:, image] == 0))).size:
        raise InputError(f"{grid.place(nameless[0], image)}: sizes without an image name.")


def repeat_advice(observer: int | None) -> str:
    if observer is None:
        return "Remove one, or add a column 'observer' to merge several people's estimates."
    return "Both have the same observer; remove one."
