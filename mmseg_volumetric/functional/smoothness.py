"""Regularisers that ask places which look alike to take one class, and to take it firmly.

Each returns a cost for every image. A disagreement is the mean chance that a place and its
look-alikes draw different classes. Their probabilities are held fixed, which spares a backward
pass.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import ColourGraph, feature_average, resize
from mmseg_volumetric.functional.prediction import Prediction


def colour_disagreement(
    prediction: Prediction, images: Tensor, distances: Sequence[int] = (1, 2)
) -> Tensor:
    """Between neighbours of like colour, at `distances` cells of the logits."""
    probabilities = prediction.probabilities
    with torch.no_grad():
        graph = ColourGraph(resize(images, probabilities.shape[2:]), distances, prediction.area)
        others = graph.average(probabilities.contiguous())
    return 1 - prediction.mean(probabilities * others).sum(1)


def feature_disagreement(
    prediction: Prediction, features: Tensor, temperature: float = 0.1
) -> Tensor:
    """Between places with like features, anywhere in the image."""
    probabilities = prediction.probabilities
    with torch.no_grad():
        coarse, area = (resize(x, features.shape[2:]) for x in (probabilities, prediction.area))
        others = feature_average(coarse, features, area, temperature)
        others = resize(others, probabilities.shape[2:])
    return 1 - prediction.mean(probabilities * others).sum(1)


def feature_spread(prediction: Prediction, features: Tensor) -> Tensor:
    """The mean cosine distance from a place's features to the centre of its class in its image."""
    probabilities = prediction.probabilities
    with torch.no_grad():
        coarse = resize(probabilities * prediction.area, features.shape[2:]).flatten(2)
        unit = F.normalize(features.flatten(2).mT.to(coarse), dim=2)
        cosines = F.normalize(coarse @ unit, dim=2) @ unit.mT
        cosines = resize(cosines.unflatten(2, features.shape[2:]), probabilities.shape[2:])
    return 1 - prediction.mean(probabilities * cosines).sum(1)
