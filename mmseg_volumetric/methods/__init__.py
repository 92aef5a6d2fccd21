"""The published methods, one subpackage each, and what they share."""

from mmseg_volumetric.methods import bes, box_to_tag, pseudo_masks, sc_cam, ssnet, stages

__all__ = ["bes", "box_to_tag", "pseudo_masks", "sc_cam", "ssnet", "stages"]
