"""Labels from other tools: Pascal VOC, COCO, CVAT and Label Studio."""

from mmseg_volumetric.sizes.importers.boxes import BoxSet, ImageBoxes, read_boxes
from mmseg_volumetric.sizes.importers.importing import import_labels
from mmseg_volumetric.sizes.importers.shapes import Box
from mmseg_volumetric.sizes.importers.templates import template

__all__ = ["Box", "BoxSet", "ImageBoxes", "import_labels", "read_boxes", "template"]
