"""The self-trained mask loss of Araslanov and Roth (2020). Class 0 is the background."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction

IGNORED = -1
OBJECT_CUTOFF, BACKGROUND_CUTOFF, LOWEST_CUTOFF = 0.6, 0.7, 0.2


@torch.no_grad()
def pseudo_masks(
    prediction: Prediction, labels: SizeLabels, refine: Callable[[Tensor], Tensor]
) -> Tensor:
    """The class of each place (batch, height, width) that exactly one class claims, else IGNORED.

    A class that the image may hold claims the places where its refined probability is above
    both the lowest cutoff and its own cutoff times its peak.

    Args:
        refine: Treats each channel of a map alike, and may resize it. It sets the result's size.
    """
    allowed = ~labels.absent
    allowed[:, 0] = True
    # An image has few of the classes, and refining only those saves most of the work.
    classes = allowed.byte().argsort(dim=1, descending=True, stable=True)
    classes = classes[:, : int(allowed.sum(1).max())]
    rows = torch.arange(len(classes), device=classes.device)[:, None]
    maps = refine(prediction.probabilities[rows, classes])
    maps = maps * allowed[rows, classes, None, None] * (resize(prediction.area, maps.shape[2:]) > 0)
    cutoffs = maps.amax((2, 3)) * torch.where(classes == 0, BACKGROUND_CUTOFF, OBJECT_CUTOFF)
    claims = maps > cutoffs.clamp(min=LOWEST_CUTOFF)[..., None, None]
    return (claims * classes[..., None, None]).sum(1).where(claims.sum(1) == 1, IGNORED)


def balanced_mask_loss(prediction: Prediction, labels: SizeLabels, masks: Tensor) -> Tensor:
    """Cross-entropy with the class weights (n - n_c) / (1 + n), averaged over all the image.

    n_c counts class c in the pseudo mask, and n all its classes. An image counts only if that
    mask holds the background and every tagged class.
    """
    logits = resize(prediction.logits, masks.shape[1:])
    known, targets = (masks != IGNORED).flatten(1).to(logits), masks.clamp(min=0).flatten(1)
    counts = logits.new_zeros(logits.shape[:2]).scatter_add_(1, targets, known)
    total = counts.sum(1, keepdim=True)
    weights = ((total - counts) / (1 + total)).gather(1, targets)
    complete = (counts[:, 0] > 0) & ((counts > 0) | ~labels.present).all(1)
    costs = F.cross_entropy(logits, masks, ignore_index=IGNORED, reduction="none").flatten(1)
    return (complete * (weights * costs).mean(1) / prediction.area.mean((1, 2, 3))).mean()
