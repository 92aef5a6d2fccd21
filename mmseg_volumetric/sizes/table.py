"""The size table: one interval for each image and class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class SizeTable:
    """Shares of the image, from 0 to 1, in arrays of shape (images, classes).

    Attributes:
        images: Image names as the table gives them.
        classes: Class names in channel order.
        lower: Lower bounds.
        upper: Upper bounds. A class is absent where this is 0.
        target: Point estimates (the midpoint of a range); NaN where the cell gives none.
        present: True where the class is known to be in the image.
    """

    images: tuple[str, ...]
    classes: tuple[str, ...]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    target: NDArray[np.float64]
    present: NDArray[np.bool_]
