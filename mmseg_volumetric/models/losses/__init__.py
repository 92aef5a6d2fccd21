"""Registered losses for a segmentor's `size_losses`."""

from mmseg_volumetric.models.losses.base import SizeLoss
from mmseg_volumetric.models.losses.size_losses import (
    NegativeLoss,
    OutsideQuadraticVolumeLoss,
    QuadraticVolumeLoss,
    TagLoss,
)

__all__ = [
    "NegativeLoss",
    "OutsideQuadraticVolumeLoss",
    "QuadraticVolumeLoss",
    "SizeLoss",
    "TagLoss",
]
