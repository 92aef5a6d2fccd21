"""The published methods, one subpackage each, and what they share."""

from mmseg_volumetric.methods import pseudo_masks, stages

__all__ = ["pseudo_masks", "stages"]
