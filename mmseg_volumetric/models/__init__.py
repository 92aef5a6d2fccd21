"""Registered models and losses."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
from mmseg_volumetric.models import cached_backbone, detail, losses, weights
from mmseg_volumetric.models.head_hooks import HeadOutput, class_logits
from mmseg_volumetric.models.segmentor import (
    VolumetricCascadeEncoderDecoder,
    VolumetricEncoderDecoder,
)
from mmseg_volumetric.models.supervision import SizeSupervision

__all__ = [
    "HeadOutput",
    "SizeSupervision",
    "VolumetricCascadeEncoderDecoder",
    "VolumetricEncoderDecoder",
    "cached_backbone",
    "class_logits",
    "detail",
    "losses",
    "weights",
]
