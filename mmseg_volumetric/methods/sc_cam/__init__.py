"""SC-CAM (Chang et al. 2020): sub-categories make a classifier look at more of each object."""

from mmseg_volumetric.methods.sc_cam import head, rounds

__all__ = ["head", "rounds"]
