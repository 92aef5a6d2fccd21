"""Losses on class sizes and tags.

Each is computed per image and averaged over the batch, so splitting a batch between processes
does not change the gradient. A label that says nothing costs nothing, yet keeps the graph.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction

Target = Literal["upper", "midpoint"]


def quadratic_volume_loss(shares: Tensor, labels: SizeLabels, target: Target = "upper") -> Tensor:
    """QVL: sum_c (v_c - s_c)^2, for shares v of shape (batch, classes) (Bashar 2022, 3.2).

    s is the upper edge of the labelled range, as in the thesis, or its midpoint. A class with no
    point estimate is only held inside its bounds.
    """
    point = {"upper": labels.upper, "midpoint": labels.target}[target]
    goal = torch.where(labels.target.isnan(), _nearest_allowed(shares, labels), point)
    return (shares - goal).square().sum(1).mean()


def outside_quadratic_volume_loss(shares: Tensor, labels: SizeLabels) -> Tensor:
    """OQVL: sum_c max(0, a_c - v_c)^2 + max(0, v_c - b_c)^2 for bounds [a, b] (Bashar, 3.3)."""
    return (shares - _nearest_allowed(shares, labels)).square().sum(1).mean()


def negative_loss(prediction: Prediction, labels: SizeLabels, eps: float = 1e-6) -> Tensor:
    """The mean of -log(1 - p + eps) over pixels and absent classes (Bashar, 4.1.2).

    The thesis prints a sum, which would grow with the image and swamp the other losses.
    """
    costs = -prediction.mean(torch.log(1 + eps - prediction.probabilities))
    return _mean_where(costs, labels.absent)


def tag_loss(prediction: Prediction, labels: SizeLabels, background: bool = False) -> Tensor:
    """Binary cross-entropy between `class_scores` and tags (Araslanov and Roth 2020).

    With `background`, class 0 is not scored and the others are measured against it.
    """
    return tag_cross_entropy(class_scores(prediction, background), labels, background)


def class_scores(prediction: Prediction, background: bool = False) -> Tensor:
    """Normalised global weighted pooling with the focal penalty, as (batch, classes).

    A score is sum(p y) / (1 + sum(p)) + (1 - v)^3 log(0.01 + v), for logits y, probabilities p
    and share v. The second term stops a tagged class from shrinking to its most telling spot.
    """
    probabilities, shares = prediction.probabilities, prediction.shares
    logits = prediction.logits.to(probabilities.dtype)
    if background:
        # The paper fixes the background logit at 1. This shift leaves the softmax as it is.
        logits = logits - logits[:, :1] + 1
    one_cell = 1 / prediction.area.sum((2, 3))
    pooled = prediction.mean(probabilities * logits) / (one_cell + shares)
    return pooled + (1 - shares) ** 3 * torch.log(0.01 + shares)


def tag_cross_entropy(scores: Tensor, labels: SizeLabels, background: bool = False) -> Tensor:
    """Between logits (batch, classes) and the known tags. With `background`, not for class 0."""
    known = labels.present | labels.absent
    if background:
        known[:, 0] = False
    costs = F.binary_cross_entropy_with_logits(scores, labels.present.to(scores), reduction="none")
    return _mean_where(costs, known)


def _nearest_allowed(shares: Tensor, labels: SizeLabels) -> Tensor:
    return shares.detach().clamp(labels.lower, labels.upper)


def _mean_where(costs: Tensor, chosen: Tensor) -> Tensor:
    return ((costs * chosen).sum(1) / chosen.sum(1).clamp(min=1)).mean()
