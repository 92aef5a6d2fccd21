"""The fully connected CRF: as a refinement of probabilities, and as a loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.lattice import (
    GaussianLattice,
    NormalisedLattice,
    locate,
    pixel_features,
)
from mmseg_volumetric.functional.prediction import Prediction

# The filter's kernel is flatter than a Gaussian, so it reads low where points fill few of its
# dimensions, as an image's pixels do. This factor was measured against all pairs, on photographs.
PEAK_CORRECTION = 1.13


@torch.no_grad()
def dense_crf(
    probabilities: Tensor,
    image: Tensor,
    *,
    steps: int = 10,
    gaussian_sxy: float = 3.0,
    gaussian_weight: float = 3.0,
    bilateral_sxy: float = 80.0,
    bilateral_srgb: float = 13.0,
    bilateral_weight: float = 10.0,
    stride: int = 2,
) -> Tensor:
    """Mean-field inference with Potts costs (Krähenbühl and Koltun 2011).

    Each step sets Q to softmax(log P + sum_m w_m K_m Q), for two symmetrically normalised
    Gaussian kernels: one over position, and one over position and colour.

    Args:
        probabilities: P, as (classes, height, width). A class with probability 0 stays at 0.
        image: RGB from 0 to 255, as (3, height, width).
        gaussian_sxy, bilateral_sxy, bilateral_srgb: Standard deviations, in pixels and levels.
        stride: Only every `stride`-th pixel of every `stride`-th row sends messages, if the kernels
            are wide enough for that. The last step reaches each pixel, by its own colour.
    """
    if image.shape[1:] != probabilities.shape[1:]:
        raise ValueError(
            f"The image is {tuple(image.shape)}, the probabilities {tuple(probabilities.shape)}: "
            "give both as (channels, height, width), at one size."
        )
    if steps < 1:
        return probabilities / probabilities.sum(0)
    stride = max(1, min(stride, int(min(gaussian_sxy, bilateral_sxy) / 1.5)))
    height, width = image.shape[1:]
    rows, columns = (_spread_out(side, stride).to(image.device) for side in (height, width))
    chosen = (rows[:, None] * width + columns).flatten()
    with torch.autocast(image.device.type, enabled=False):
        pixels = locate(pixel_features(image, bilateral_sxy, bilateral_srgb))
        alike = NormalisedLattice(pixels.select(chosen))
        near = NormalisedLattice(locate(pixel_features(image[:0], gaussian_sxy)[:, chosen]))
        unary = probabilities.flatten(1).float().log()
        start = unary[:, chosen].T.contiguous()
        beliefs = _softmax_rows(start)
        for _ in range(steps - 1):
            logits = start.add(alike(beliefs), alpha=bilateral_weight)
            beliefs = _softmax_rows(logits.add_(near(beliefs), alpha=gaussian_weight))
        smooth = near(beliefs).T.contiguous().view(1, -1, len(rows), len(columns))
        smooth = F.interpolate(smooth, (height, width), mode="bilinear", align_corners=True)
        unary.add_(smooth[0].flatten(1), alpha=gaussian_weight)
        unary.add_(alike.extend(beliefs, pixels), alpha=bilateral_weight)
    return unary.softmax(0).view_as(probabilities)


def _spread_out(side: int, stride: int) -> Tensor:
    return torch.linspace(0, side - 1, math.ceil(side / stride)).round().long()


def _softmax_rows(logits: Tensor) -> Tensor:
    # On a CPU, a softmax along short rows costs more than two transpositions.
    return logits.T.softmax(0).T.contiguous()


def dense_crf_loss(
    prediction: Prediction, images: Tensor, sxy: float, srgb: float, scale: float = 0.5
) -> Tensor:
    """The mean over pairs of pixels of W_pq (1 - S_p . S_q), for softmax S (Tang et al. 2018).

    W_pq = exp(-|xy_p - xy_q|^2 / (2 sxy^2) - |rgb_p - rgb_q|^2 / (2 srgb^2)). Padding is left out.

    Args:
        images: The padded input (batch, 3, height, width), in the unit of `srgb`.
        sxy: As a share of the image's side: the square root of its unpadded area.
        scale: The factor on the images' size at which pixels are compared.
    """
    size = [math.ceil(side * scale) for side in images.shape[2:]]
    images = F.interpolate(images.float(), size, mode="nearest-exact")
    costs = []
    for logits, image, area in zip(prediction.logits, images, prediction.area, strict=True):
        height, width = _unpadded(area[0], size)
        logits = F.interpolate(logits[None].float(), size, mode="bilinear")[0, :, :height, :width]
        features = pixel_features(image[:, :height, :width], sxy * math.sqrt(height * width), srgb)
        lattice = GaussianLattice(locate(features), complete=True)
        costs.append(_disagreement(logits.flatten(1).T.softmax(1), lattice))
    return PEAK_CORRECTION * torch.stack(costs).mean()


def _unpadded(area: Tensor, size: Sequence[int]) -> list[int]:
    parts = area.amax(1).mean().item(), area.amax(0).mean().item()
    return [max(1, round(part * side)) for part, side in zip(parts, size, strict=True)]


def _disagreement(probabilities: Tensor, lattice: GaussianLattice) -> Tensor:
    with torch.no_grad():
        alike = lattice(probabilities)
        others = alike.sum(1, keepdim=True) - alike
    cost = (probabilities * others).sum() / len(probabilities) ** 2
    # W is symmetric, so the half of the gradient that would pass through the filter is the same.
    return 2 * cost - cost.detach()
