"""`fit`: from a folder of images and a size table to a run folder."""

from mmseg_volumetric.apis.fitting.stages import fit

__all__ = ["fit"]
