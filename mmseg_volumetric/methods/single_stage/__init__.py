"""Single-Stage (Araslanov and Roth 2020): segmentation from tags, with self-trained masks."""

from mmseg_volumetric.methods.single_stage import head, mask_loss, segmentor

__all__ = ["head", "mask_loss", "segmentor"]
