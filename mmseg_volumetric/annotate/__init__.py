"""A local page for labelling sizes with the keyboard. Nothing here imports torch."""

from mmseg_volumetric.annotate.server import annotate_images

__all__ = ["annotate_images"]
