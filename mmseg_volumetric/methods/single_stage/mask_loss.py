"""The registered form of the self-trained mask loss."""

from collections.abc import Sequence
from typing import Any

from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.pamr import DILATIONS, pamr
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.self_training import balanced_mask_loss, pseudo_masks
from mmseg_volumetric.models.losses import SizeLoss


@MODELS.register_module()
class PAMRMaskLoss(SizeLoss):
    """Trains on the confident part of the model's own masks, after PAMR and tag masking.

    Args:
        start: The part of training after which it acts.
        dilations, steps: As for `pamr`.
        upsample: Compare at the input's resolution, as published, or else at the logits'.
    """

    default_name = "loss_mask"

    def __init__(
        self,
        start: float = 0.2,
        dilations: Sequence[int] = DILATIONS,
        steps: int = 10,
        upsample: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.start, self.dilations, self.steps, self.upsample = start, dilations, steps, upsample

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        if prediction.progress < self.start:
            return prediction.logits.new_zeros(())
        images = prediction.images
        assert images is not None
        size = (images if self.upsample else prediction.logits).shape[2:]

        def refine(maps: Tensor) -> Tensor:
            return resize(pamr(maps, images, self.dilations, self.steps), size)

        return balanced_mask_loss(prediction, labels, pseudo_masks(prediction, labels, refine))
