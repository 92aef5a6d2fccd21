"""Image and mask files: finding, reading, checking and drawing. Nothing here imports torch."""

from mmseg_volumetric.images.decoding import MAX_PIXELS, image_size
from mmseg_volumetric.images.drawing import overlay, palette, preview, write_mask
from mmseg_volumetric.images.listing import IMAGE_SUFFIXES, list_images, list_masks, output_stems
from mmseg_volumetric.images.mask_checks import MaskCounts, check_masks
from mmseg_volumetric.images.masks import VOID, read_mask
from mmseg_volumetric.images.matching import match_images, match_masks
from mmseg_volumetric.images.pixels import intensity_range, read_image

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "VOID",
    "MaskCounts",
    "check_masks",
    "image_size",
    "intensity_range",
    "list_images",
    "list_masks",
    "match_images",
    "match_masks",
    "output_stems",
    "overlay",
    "palette",
    "preview",
    "read_image",
    "read_mask",
    "write_mask",
]
