"""The hook for heads that predict a set of masks. Building one needs MMDetection."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.dist import get_world_size
from mmengine.structures import PixelData
from mmseg.models import Mask2FormerHead, MaskFormerHead
from mmseg.structures import SegDataSample
from torch import Tensor

from mmseg_volumetric.models.head_hooks.base import HeadOutput, class_logits

QUERY_HEADS = (MaskFormerHead, Mask2FormerHead)


@class_logits.register(MaskFormerHead)
@class_logits.register(Mask2FormerHead)
def _queries(head: Any, features: Sequence[Tensor]) -> HeadOutput:
    """Sizes act on the last layer's semantic map; masks, on the matched queries of every layer."""
    # MaskFormer reads only the ratio of these shapes. As in prediction, it attends to all of them.
    shape = features[0].shape[2:]
    blank = SegDataSample(metainfo=dict(img_shape=shape, batch_input_shape=shape))
    scores, masks = head(features, [blank] * len(features[0]))
    with torch.autocast(features[0].device.type, enabled=False):
        classes = scores[-1].float().softmax(2)[..., :-1]
        semantic = torch.einsum("bqc,bqhw->bchw", classes, masks[-1].float().sigmoid())

    def mask_loss(chosen: list[int], samples: list[SegDataSample]) -> dict[str, Tensor]:
        if not chosen:
            if get_world_size() == 1:
                return {}
            # The loss counts masks over all ranks, which would wait for this one for ever.
            void = torch.full((1, *shape), head.ignore_index, device=semantic.device)
            blank.gt_sem_seg = PixelData(data=void)
            chosen, samples = [0], [blank]
        layers = ([layer[chosen] for layer in output] for output in (scores, masks))
        return head.loss_by_feat(*layers, *head._seg_data_to_instance_data(samples))

    return HeadOutput((semantic + 1e-8).log(), mask_loss=mask_loss)
