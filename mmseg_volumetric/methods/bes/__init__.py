"""BES (Chen et al. 2020): CAMs teach a boundary detector, and then spread up to its boundaries."""

from mmseg_volumetric.methods.bes import benet, stages

__all__ = ["benet", "stages"]
