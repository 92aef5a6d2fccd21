"""What the methods that train a segmenter from tags in one stage have in common."""

from collections.abc import Sequence
from typing import Any

from mmseg_volumetric.models import VolumetricEncoderDecoder


class HostSegmentor(VolumetricEncoderDecoder):
    """Keeps a method's own losses apart from `size_losses`, which a config may then replace whole.

    Args:
        host_losses: Configs of `SizeLoss` modules that read only the tags.
        **kwargs: The arguments of `VolumetricEncoderDecoder`.
    """

    def __init__(
        self, host_losses: Sequence[dict], size_losses: Sequence[dict] = (), **kwargs: Any
    ) -> None:
        super().__init__(size_losses=[*host_losses, *size_losses], **kwargs)
