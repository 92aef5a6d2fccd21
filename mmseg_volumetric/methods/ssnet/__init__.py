"""SSNet-1 (Zeng et al. 2019): segmentation from tags, learnt jointly with saliency."""

from mmseg_volumetric.methods.ssnet import head, saliency_data, segmentor, stages

__all__ = ["head", "saliency_data", "segmentor", "stages"]
