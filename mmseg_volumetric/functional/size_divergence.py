"""The size loss of the default recipe."""

import torch
from torch import Tensor

from mmseg_volumetric.functional.labels import SizeLabels

# A class that is tagged, with no size, is kept at this share or more.
LEAST_TAGGED_SHARE = 0.01
# What full slack leaves of the pull to a range's middle. With none, small classes would vanish.
PULL, LARGEST_PULL = 0.1, 0.001


def goal_shares(shares: Tensor, labels: SizeLabels) -> Tensor:
    """The shares (batch, classes) to aim for, given the present ones.

    A class with a point target gets it. The others divide what is left in proportion to their
    present shares, inside their bounds, so that nothing pulls them to a made-up size.
    """
    free = labels.target.isnan()
    stated = labels.target.nan_to_num()
    weights = (shares.detach() + 1e-9) * free
    left = (1 - stated.sum(1, keepdim=True)).clamp(min=0)
    portions = left * weights / weights.sum(1, keepdim=True).clamp(min=1e-9)
    floor = torch.maximum(labels.lower, labels.present * LEAST_TAGGED_SHARE)
    return torch.where(free, portions.clamp(floor, labels.upper), stated)


def entry_divergence(shares: Tensor, goal: Tensor) -> Tensor:
    """q log(q / v) - q + v for each share v and goal q. Over a row that sums to 1 it is KL(q, v).

    Unlike a squared error, it weighs a small class by its relative error.
    """
    shares = shares + 1e-6
    return torch.xlogy(goal, goal) - goal * shares.log() - goal + shares


def size_divergence_loss(
    shares: Tensor, labels: SizeLabels, tolerance: float = 0.02, slack: float = 0.0
) -> Tensor:
    """The sum over classes of t log(1 + d / t), for `entry_divergence` d and `tolerance` t.

    The logarithm lets go of a single size that is far off, and keeps the rest of its row.

    Args:
        slack: How far the target of a range such as "<10%" gives way to the prediction, from 0
            to 1. Its middle may be many times the true size.
    """
    allowed = shares.detach().clamp(labels.lower, labels.upper)
    pull = (PULL * (labels.target - allowed)).clamp(-LARGEST_PULL, LARGEST_PULL)
    target = labels.target + slack * (labels.lower == 0) * (allowed + pull - labels.target)
    goal = goal_shares(shares, labels._replace(target=target))
    divergence = entry_divergence(shares, goal).clamp(min=0)
    return tolerance * torch.log1p(divergence / tolerance).sum(1).mean()
