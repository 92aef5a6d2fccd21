"""Sizes for classes that have only a tag (Bashar 2022, 5.5.1 and 6)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_divergence import goal_shares


class SizeEstimates:
    """A share for each tagged class without a size, and for the background beside it.

    At first the n tagged classes get 0.5 / n each and the background 0.5, of what stated sizes
    leave. With no background, classes marked as unknown take its half, or else the tagged ones.

    Args:
        labels: One row for each image.
        background: True for the background class, if there is one, as (classes,).

    Attributes:
        estimated: The entries that get an estimate, as (images, classes).
        shares: The estimates, which mean nothing at the other entries.
    """

    def __init__(self, labels: SizeLabels, background: Tensor) -> None:
        free = labels.target.isnan()
        tagged = free & labels.present & ~background
        others = free & ~tagged
        beside = tagged.any(1, keepdim=True) & (others.sum(1, keepdim=True) == 1)
        self.estimated = tagged | (others & background & beside)
        self.labels = labels
        halves = (
            part.double() / part.sum(1, keepdim=True).clamp(min=1) for part in (tagged, others)
        )
        self.shares = self._allowed(torch.add(*halves))

    def update(self, predicted: Tensor, momentum: float) -> None:
        """s <- m s + (1 - m) p, for the predicted shares p."""
        self.shares = self._allowed(predicted).lerp(self.shares, momentum)

    def as_labels(self, edges: Sequence[float]) -> SizeLabels:
        """The labels with each estimate as the target, inside its bucket; exact with no `edges`."""
        # Rounding keeps 0.5 / 5 from slipping past the edge 0.1.
        lower = upper = target = self.shares.round(decimals=6)
        if edges:
            ends = target.new_tensor(edges)
            bucket = torch.bucketize(target, ends).clamp(1, len(edges) - 1)
            lower, upper = ends[bucket - 1], ends[bucket]
        pairs = zip((lower, upper, target), self.labels, strict=False)
        lower, upper, target = (torch.where(self.estimated, new, old) for new, old in pairs)
        return SizeLabels(lower, upper, target, self.labels.present)

    def _allowed(self, shares: Tensor) -> Tensor:
        # A class that counts as present gets a floor, so it can come back once it is lost.
        present = self.labels.present | self.estimated
        return goal_shares(shares.to(self.labels.lower), self.labels._replace(present=present))
