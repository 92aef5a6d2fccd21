"""Class activation maps (CAMs): a tag classifier's weights, applied at every position."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.clusters import kmeans


def attention_pool(features: Tensor, area: Tensor, attention: float = 0.0) -> Tensor:
    """Pool each channel F over the unpadded `area`, under softmax(attention F), held fixed.

    With no attention this is the mean.
    """
    features = features.float()
    if not attention:
        return (features * area).sum((2, 3)) / area.sum((2, 3))
    weights = (attention * features.detach() + area.log()).flatten(2).softmax(2)
    return (features.flatten(2) * weights).sum(2)


def merge_cams(views: Iterable[Tensor], size: Sequence[int]) -> Tensor:
    """Sum the positive parts of class logits (classes, h, w) at `size`, and scale each to 1."""
    total = torch.stack([rescale(logits.relu(), size) for logits in views]).sum(0)
    return total / (total.amax((1, 2), keepdim=True) + 1e-5)


def rescale(maps: Tensor, size: Sequence[int]) -> Tensor:
    """`resize` for one image's maps."""
    return resize(maps[None].float(), size)[0]


def strongest(maps: Tensor, background: float) -> Tensor:
    """At each pixel, 1 + the index of the highest map, or 0 if none is above `background`."""
    return F.pad(maps, (0, 0, 0, 0, 1, 0), value=background).max(0).indices


def sub_categories(
    features: Tensor, tags: Tensor, count: int, generator: torch.Generator
) -> Tensor:
    """Split each class into `count` k-means clusters of the images that are tagged with it.

    Args:
        features: One vector for each image.
        tags: Booleans (images, classes).

    Returns:
        Booleans (images, classes * count). Cluster k of class c is column c * count + k.
    """
    members = torch.zeros(*tags.shape, count, dtype=torch.bool)
    for index, tagged in enumerate(tags.T):
        if tagged.any():
            points = features[tagged]
            nearest = torch.cdist(points, kmeans(points, count, generator, steps=50)).argmin(1)
            members[tagged, index, nearest] = True
    return members.flatten(1)
