"""Size labels as tensors."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class SizeLabels(NamedTuple):
    """Shares of each image, from 0 to 1, in tensors of shape (batch, classes).

    Attributes:
        lower: Lower bounds.
        upper: Upper bounds. A class is absent where this is 0.
        target: Point estimates (the midpoint of a range); NaN where the label gives none.
        present: True where the class is known to be in the image.
    """

    lower: Tensor
    upper: Tensor
    target: Tensor
    present: Tensor

    @property
    def absent(self) -> Tensor:
        return self.upper == 0

    @property
    def known(self) -> Tensor:
        """True where the label says anything at all."""
        return self.present | (self.upper < 1)

    def select(self, rows: Sequence[int]) -> "SizeLabels":
        return SizeLabels(*(field[list(rows)] for field in self))
