"""The published methods, one subpackage each, and what they share."""

from mmseg_volumetric.methods import box_to_tag, pseudo_masks, stages

__all__ = ["box_to_tag", "pseudo_masks", "stages"]
