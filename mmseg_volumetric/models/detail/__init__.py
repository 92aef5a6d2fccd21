"""The model of the default recipe: DINOv2 says what is where, and colour where it ends."""

from mmseg_volumetric.models.detail.backbones import DINOv2, ImageOnly
from mmseg_volumetric.models.detail.head import DetailHead
from mmseg_volumetric.models.detail.neck import DetailNeck
from mmseg_volumetric.models.detail.segmentor import DetailSegmentor

__all__ = ["DINOv2", "DetailHead", "DetailNeck", "DetailSegmentor", "ImageOnly"]
