"""Registered data sets and transforms."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
from mmseg_volumetric.datasets.folder import VolumetricDataset
from mmseg_volumetric.datasets.transforms import PackSizeInputs, ReadImage, ReadMask, ResizeToFit
from mmseg_volumetric.datasets.voc import VolumetricVOCDataset
from mmseg_volumetric.datasets.working_scale import ReadScaledImage

__all__ = [
    "PackSizeInputs",
    "ReadImage",
    "ReadMask",
    "ReadScaledImage",
    "ResizeToFit",
    "VolumetricDataset",
    "VolumetricVOCDataset",
]
