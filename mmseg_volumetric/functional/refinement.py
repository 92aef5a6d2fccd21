"""From one image's coarse logits to its final mask."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import (
    ColourGraph,
    feature_average,
    resize,
    snap_to_edges,
)

# A class that is nowhere this likely will not win a pixel, and is dropped to save time.
LEAST_PROBABILITY = 0.1
# The most values that one step of upsampling may hold.
UPSAMPLING_VALUES = 2**25


def refine(
    logits: Tensor,
    image: Tensor,
    tokens: Tensor | None = None,
    bulk: Tensor | None = None,
    feature_weight: float = 0.0,
    edge_weight: float = 0.0,
    distances: Sequence[int] = (1, 3, 6, 12),
) -> tuple[Tensor, Tensor]:
    """Return the refined logits of the classes that can still win, and those classes' indices.

    Args:
        logits: As (1, classes, height, width).
        image: The normalised image, on the same grid.
        tokens: Features on any grid.
        bulk: For each class, from 0 to 1, how well it survives an average over like tokens.
        feature_weight: The part of a probability that comes from that average, where the
            predicted class is bulky.
        edge_weight, distances: The weight and the neighbours of `snap_to_edges`.
    """
    probabilities = logits.softmax(1)
    peaks = probabilities.amax((0, 2, 3))
    keep = peaks >= peaks.max().clamp(max=LEAST_PROBABILITY)
    keep[logits.max(1).indices.flatten()] = True
    classes = keep.nonzero()[:, 0]
    probabilities = probabilities[:, classes]
    if tokens is not None and feature_weight:
        others = feature_average(resize(probabilities, tokens.shape[2:]), tokens)
        local = 1 if bulk is None else (probabilities * bulk[classes, None, None]).sum(1) ** 3
        weight = feature_weight * local
        probabilities = probabilities.lerp(resize(others, logits.shape[2:]), weight)
    logits = (probabilities + 1e-5).log()
    if edge_weight:
        logits = snap_to_edges(logits, ColourGraph(image, distances), edge_weight)
    return logits, classes


def full_size_mask(logits: Tensor, classes: Tensor, size: Sequence[int]) -> Tensor:
    """The argmax of `logits` upsampled to `size`, as `classes`' indices of shape (1, *size).

    It upsamples the width at once and the height in strips, which bounds the memory.
    """
    height, width = size
    wide = F.interpolate(logits, (logits.shape[2], width), mode="bilinear")[0].movedim(0, -1)
    wide, last = wide.contiguous(), logits.shape[2] - 1
    rows = (torch.arange(height, device=logits.device) + 0.5) * (last + 1) / height - 0.5
    strips = []
    for strip in rows.clamp(0, last).split(max(1, UPSAMPLING_VALUES // wide[0].numel())):
        above = strip.long()
        blend = wide[above].lerp_(wide[(above + 1).clamp(max=last)], strip.frac()[:, None, None])
        strips.append(classes.to(torch.uint8)[blend.max(2).indices])
    return torch.cat(strips)[None]
