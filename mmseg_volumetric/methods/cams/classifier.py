"""A tag classifier that size losses can attach to."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import add_prefix
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.functional.cams import attention_pool
from mmseg_volumetric.functional.prediction import unpadded_area
from mmseg_volumetric.models import VolumetricEncoderDecoder
from mmseg_volumetric.models.head_hooks import HeadOutput
from mmseg_volumetric.models.supervision import mask_losses, stack_labels


@MODELS.register_module()
class CamHead(BaseDecodeHead):
    """A bias-free classifier of pooled features, for every class but the background, class 0.

    As a segmenter it applies the same weights at each position, against a constant background.

    Args:
        attention: As for `attention_pool`.
        background_logit: That constant. Size losses shape the region above it, so it should be
            near the logit at which the CAMs are later cut off.
        hidden_layer: Start with a 1x1 convolution to `channels`, `norm_cfg` and a ReLU. Over a
            frozen backbone, the classes share no other layer that learns.
        **kwargs: The arguments of `BaseDecodeHead`.
    """

    def __init__(
        self,
        attention: float = 0.0,
        background_logit: float = 0.0,
        hidden_layer: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.attention, self.background_logit = attention, background_logit
        self.hidden: nn.Module = nn.Identity()
        if hidden_layer:
            self.hidden = ConvModule(self.in_channels, self.channels, 1, norm_cfg=self.norm_cfg)
        self.conv_seg = nn.Conv2d(self.channels, self.num_classes - 1, 1, bias=False)

    def embed(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.hidden(self._transform_inputs(inputs))

    def cls_seg(self, features: Tensor) -> Tensor:
        return F.pad(self.conv_seg(features), (0, 0, 0, 0, 1, 0), value=self.background_logit)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.cls_seg(self.embed(inputs))

    def pool(self, features: Tensor, area: Tensor) -> Tensor:
        """One vector for each image, as a map of one cell."""
        pooled = attention_pool(features, area, self.attention)[..., None, None]
        return self.dropout(pooled) if self.dropout else pooled

    def tag_losses(self, pooled: Tensor, samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        present, known = object_tags(samples, self.num_classes, pooled.device)
        return {"loss_parent": multi_label_loss(self.conv_seg(pooled), present, known)}


@MODELS.register_module()
class CamClassifier(VolumetricEncoderDecoder):
    """Trains a `CamHead` on the tags, and its map of logits on any `size_losses` and masks."""

    learns_from_tags = True

    def loss(self, inputs: Tensor, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        head = self.decode_head
        features = head.embed(self.extract_feat(inputs))
        shapes = torch.tensor([sample.img_shape for sample in data_samples], device=inputs.device)
        area = unpadded_area(shapes, inputs.shape[2:], features.shape[2:])
        losses = head.tag_losses(head.pool(features, area), data_samples)
        logits = head.cls_seg(features)
        output = HeadOutput(logits, features=features)
        losses |= self._size_losses(head, output, inputs, data_samples)
        return add_prefix(losses | mask_losses(head, logits, data_samples), "decode")


def object_tags(
    samples: Sequence[SegDataSample], classes: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Which classes after the background each image has, and for which its label says so or no."""
    labels = stack_labels(samples, classes, device)
    return labels.present[:, 1:], (labels.present | labels.absent)[:, 1:]


def multi_label_loss(logits: Tensor, present: Tensor, known: Tensor) -> Tensor:
    """The multi-label soft-margin loss, in which a tag that is not `known` costs nothing."""
    return F.multilabel_soft_margin_loss(logits.flatten(1).float(), present.float(), known.float())
