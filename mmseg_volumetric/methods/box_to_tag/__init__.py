"""Box-to-Tag (Ji and Veksler): each class's box crops are a tagged data set of one class."""

from mmseg_volumetric.methods.box_to_tag import loss, mobilenet, net_stages, segmenter_stages

__all__ = ["loss", "mobilenet", "net_stages", "segmenter_stages"]
