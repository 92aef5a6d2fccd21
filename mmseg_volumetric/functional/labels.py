"""Size labels as tensors."""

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
