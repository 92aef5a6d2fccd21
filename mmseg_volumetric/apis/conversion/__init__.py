"""Turning any MMSeg config into one that learns from sizes."""

from mmseg_volumetric.apis.conversion.converting import convert
from mmseg_volumetric.apis.conversion.loading import stock_configs

__all__ = ["convert", "stock_configs"]
