"""How far predicted shares are from their labels: a score that needs no masks."""

from typing import NamedTuple

import torch
from torch import Tensor

from mmseg_volumetric.functional.labels import SizeLabels

# Without a floor, a class that is tagged but never predicted would cost nothing.
LEAST_PRESENT_SHARE = 0.001


class SizeErrors(NamedTuple):
    """Means over images, of shape (classes,). Cells that say nothing count as 0.

    Attributes:
        predicted: The predicted share.
        labelled: The point estimate, or else the allowed share nearest to the prediction.
        distance: The distance from the prediction to that.
        outside: The distance from the prediction to the labelled bounds.
        relative: sum |predicted - labelled| / sum max(predicted, labelled), from 0 to 1. Like
            IoU it weighs small and large classes alike, and is NaN for a class in neither. A
            range such as "<10%" is met anywhere inside, as its middle says little.
    """

    predicted: Tensor
    labelled: Tensor
    distance: Tensor
    outside: Tensor
    relative: Tensor


def size_errors(shares: Tensor, labels: SizeLabels) -> SizeErrors:
    """Compare `shares` of shape (images, classes) with their labels."""
    floor = torch.maximum(labels.lower, labels.present * LEAST_PRESENT_SHARE)
    labelled = torch.where(labels.target.isnan(), shares.clamp(floor, labels.upper), labels.target)
    outside = (shares - shares.clamp(labels.lower, labels.upper)).abs()
    shares, labelled = shares * labels.known, labelled * labels.known
    distance = (shares - labelled).abs()
    allowed = shares.clamp(floor, labels.upper)
    goal = torch.where((labels.lower == 0) & labels.present, allowed, labelled)
    relative = (shares - goal).abs().sum(0) / torch.maximum(shares, goal).sum(0)
    return SizeErrors(shares.mean(0), labelled.mean(0), distance.mean(0), outside.mean(0), relative)
