"""Boundary labels from rough masks, and the loss that learns from them (Chen et al. 2020)."""

import torch
from torch import Tensor
from torch.nn import functional as F

BOUNDARY_CLASSES = ("background", "object", "boundary")
BACKGROUND, OBJECT, BOUNDARY = range(3)
UNKNOWN = 255


def confident_labels(strict: Tensor, lenient: Tensor) -> Tensor:
    """Objects where the `strict` mask has them, and background where neither mask has one."""
    return torch.where((strict == 0) & (lenient != 0), UNKNOWN, strict)


def boundary_labels(
    labels: Tensor, window: int = 13, scale: float = 0.3, difference: float = 0.1
) -> Tensor:
    """Sort the pixels of a mask (height, width) into `BOUNDARY_CLASSES` and `UNKNOWN`.

    In a boundary's window two classes each have more than the share `scale`, and differ by less
    than `difference`. In an interior's window one class has twice that share and twice that lead.
    """
    objects = [index for index in labels.unique().tolist() if index not in (0, UNKNOWN)]
    planes = labels == labels.new_tensor([0, *objects])[:, None, None]
    counts, total = (_window_sums(maps, window) for maps in (planes, torch.ones_like(planes[:1])))
    back = counts[0]
    first, second = F.pad(counts[1:], (0, 0, 0, 0, 0, 2)).topk(2, dim=0).values
    # Counts are whole, so the nudges only keep rounding from deciding an exact tie.
    least, gap = scale * total[0] + 1e-3, difference * total[0] - 1e-3

    def leads(count: Tensor, other: Tensor) -> Tensor:
        return (count > 2 * least) & (count - other >= 2 * gap)

    def ties(count: Tensor, other: Tensor) -> Tensor:
        return (count.minimum(other) > least) & ((count - other).abs() < gap)

    result = torch.full_like(labels, UNKNOWN)
    result[leads(back, first)] = BACKGROUND
    result[leads(first, back)] = OBJECT
    result[ties(back, first) | ties(first, second)] = BOUNDARY
    return result


def boundary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """-sqrt(e) log e on boundaries, and half of -log(1 - e) on each kind of interior.

    e is the sigmoid of `logits`. The square root, which has no gradient, discounts the boundary
    labels that the network disbelieves. Each term is a mean over its own pixels in the batch.
    """
    chance = logits.float().sigmoid().clamp(1e-4, 1 - 1e-4)

    def mean(costs: Tensor, kind: int) -> Tensor:
        chosen = labels == kind
        return (costs * chosen).sum() / (chosen.sum() + 1)

    inside = -torch.log1p(-chance)
    across = -chance.detach().sqrt() * chance.log()
    return mean(across, BOUNDARY) + (mean(inside, OBJECT) + mean(inside, BACKGROUND)) / 2


def _window_sums(planes: Tensor, window: int) -> Tensor:
    """Exact counts in each pixel's window, at a cost that does not grow with the window."""
    sums = F.pad(planes.int(), (window // 2 + 1, window // 2) * 2).cumsum(1).cumsum(2)
    sums = sums[:, window:] - sums[:, :-window]
    return sums[..., window:] - sums[..., :-window]
