"""Training on tagged images and saliency images in one step."""

from collections.abc import Sequence
from typing import Any, get_args

import torch
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.saliency import Form, mean_logit_tag_loss, saliency_loss
from mmseg_volumetric.methods.host_segmentor import HostSegmentor
from mmseg_volumetric.methods.ssnet.saliency_data import SALIENCY_FLAG
from mmseg_volumetric.models.losses import SizeLoss


@MODELS.register_module()
class MeanLogitTagLoss(SizeLoss):
    default_name = "loss_tag"

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return mean_logit_tag_loss(prediction, labels)


@MODELS.register_module()
class SSNet(HostSegmentor):
    """Its batches end with the images that a `SaliencyHook` adds, which get the saliency loss only.

    The others get the host and size losses, on both outputs of an `SSNetHead`.

    Args:
        saliency_weight: The factor on the saliency loss.
        saliency_form: Its `form`; see `saliency_loss`.
        auxiliary_weight: The factor on the losses of the deepest level's output.
    """

    def __init__(
        self,
        saliency_weight: float = 1.0,
        saliency_form: Form = "log",
        auxiliary_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(auxiliary_weight=auxiliary_weight, **kwargs)
        if saliency_form not in get_args(Form):
            raise InputError(f"SSNet: saliency_form is {saliency_form!r}; use linear, log or bce.")
        self.saliency_weight, self.saliency_form = saliency_weight, saliency_form

    def loss(self, inputs: Tensor, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        tagged = sum(SALIENCY_FLAG not in sample for sample in data_samples)
        if tagged == len(data_samples):
            raise InputError(
                "SSNet got a batch without saliency images. Its config needs a SaliencyHook, as in "
                "the default_hooks of ssnet_voc."
            )
        losses = super().loss(inputs[:tagged], data_samples[:tagged])
        features = self.extract_feat(inputs[tagged:])
        cost = saliency_loss(
            self.decode_head(features).float().softmax(1),
            self.decode_head.saliency_scores(features),
            torch.stack([sample.gt_sem_seg.data for sample in data_samples[tagged:]]),
            self.saliency_form,
        )
        return losses | {"loss_saliency": self.saliency_weight * cost}
