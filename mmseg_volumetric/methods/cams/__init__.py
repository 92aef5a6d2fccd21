"""What the methods that start from a tag classifier's activation maps (CAMs) have in common."""

from mmseg_volumetric.methods.cams import classifier, crop, stages

__all__ = ["classifier", "crop", "stages"]
