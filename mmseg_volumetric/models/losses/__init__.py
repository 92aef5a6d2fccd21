"""Registered losses for a segmentor's `size_losses`."""

from mmseg_volumetric.models.losses.base import SizeLoss
from mmseg_volumetric.models.losses.box_loss import BoxLoss
from mmseg_volumetric.models.losses.dense_crf_loss import DenseCRFLoss
from mmseg_volumetric.models.losses.recipe_losses import (
    ColourSmoothnessLoss,
    CompactnessLoss,
    FeatureSmoothnessLoss,
    SizeDivergenceLoss,
)
from mmseg_volumetric.models.losses.size_losses import (
    NegativeLoss,
    OutsideQuadraticVolumeLoss,
    QuadraticVolumeLoss,
    TagLoss,
)

__all__ = [
    "BoxLoss",
    "ColourSmoothnessLoss",
    "CompactnessLoss",
    "DenseCRFLoss",
    "FeatureSmoothnessLoss",
    "NegativeLoss",
    "OutsideQuadraticVolumeLoss",
    "QuadraticVolumeLoss",
    "SizeDivergenceLoss",
    "SizeLoss",
    "TagLoss",
]
