"""The losses of SSNet (Zeng et al. 2019). Class 0 is the background."""

from typing import Literal

import torch
from torch import Tensor

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.size_losses import tag_cross_entropy

Form = Literal["linear", "log", "bce"]
EPS = 1e-6


def mean_logit_tag_loss(prediction: Prediction, labels: SizeLabels) -> Tensor:
    """Binary cross-entropy between each object class's mean logit and its tag."""
    return tag_cross_entropy(prediction.mean(prediction.logits), labels, background=True)


def aggregate_saliency(probabilities: Tensor, scores: Tensor) -> Tensor:
    """S = sum_i u_i H_i over the object classes, as (batch, 1, height, width).

    Args:
        probabilities: H, as (batch, classes, height, width).
        scores: u, how salient each object class is in each image, as (batch, classes - 1).
    """
    return (probabilities[:, 1:] * scores[..., None, None]).sum(1, keepdim=True)


def saliency_loss(probabilities: Tensor, scores: Tensor, masks: Tensor, form: Form) -> Tensor:
    """The mean cost of a pixel, which on (salient, other) pixels is by `form`:

    - linear, as in the published code: 1 - S and 1 - H_0;
    - log: -log S and -log H_0, which keeps its gradient where the softmax is sure and wrong;
    - bce, as in the thesis: -log S and -log(1 - S).

    `masks` (batch, 1, any height, any width) holds 1 for salient, 0 for not, and else void.
    """
    salient = aggregate_saliency(probabilities, scores)
    other = (1 - salient).clamp(min=0) if form == "bce" else probabilities[:, :1]
    maps = torch.cat([other, salient], 1)
    costs = 1 - maps if form == "linear" else -torch.log(maps + EPS)
    # Counting a cell's pixels of each kind equals enlarging the cell's cost.
    truth = resize(torch.cat([masks == 0, masks == 1], 1).to(costs), costs.shape[2:])
    return ((costs * truth).sum((1, 2, 3)) / truth.sum((1, 2, 3)).clamp(min=EPS)).mean()
