"""What a size loss sees of a model's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(eq=False)
class Prediction:
    """One head's output for a batch. Losses that share it share its softmax.

    Attributes:
        logits: Class logits (batch, classes, height, width), at the head's own resolution.
        area: The unpadded part of each cell, from 0 to 1, as (batch, 1, height, width).
        images: The normalised and padded input (batch, 3, input height, input width).
        features: The deepest feature map that the head received, at its own resolution.
        progress: The finished part of training, from 0 to 1.
    """

    logits: Tensor
    area: Tensor
    images: Tensor | None = None
    features: Tensor | None = None
    progress: float = 1.0

    @cached_property
    def probabilities(self) -> Tensor:
        """The softmax, in float32 at least: half precision cannot hold sums over pixels."""
        wide = self.logits if self.logits.element_size() >= 4 else self.logits.float()
        return wide.softmax(1)

    @cached_property
    def shares(self) -> Tensor:
        """Each class's soft share of the unpadded image, as (batch, classes)."""
        return self.mean(self.probabilities)

    @cached_property
    def argmax_shares(self) -> Tensor:
        """Each class's share of the predicted mask, as (batch, classes). It has no gradient."""
        area = self.area.flatten(1)
        totals = area.new_zeros(self.logits.shape[:2])
        totals.scatter_add_(1, self.logits.argmax(1).flatten(1), area)
        return totals / area.sum(1, keepdim=True)

    def mean(self, maps: Tensor) -> Tensor:
        """Average (batch, channels, height, width) over the unpadded area."""
        return (maps * self.area).sum((2, 3)) / self.area.sum((2, 3))


def unpadded_area(shapes: Tensor, padded: Sequence[int], grid: Sequence[int]) -> Tensor:
    """`Prediction.area` for images that were padded on the right and at the bottom.

    Args:
        shapes: Each image's height and width before padding, as (batch, 2).
        padded: The height and width of the padded batch.
        grid: The height and width of the logits.
    """
    rows, columns = (
        (side * cells / pixels - torch.arange(cells, device=shapes.device)).clamp(0, 1)
        for side, pixels, cells in zip(shapes.split(1, 1), padded, grid, strict=True)
    )
    return rows[:, None, :, None] * columns[:, None, None, :]
