"""The loss of `fit --boxes`."""

from collections.abc import Sequence

from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_volumetric.functional.box_regions import Boxes, BoxRegions
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.models.losses.recipe_losses import ramp_strength

SELF_TRAINING_RAMP = 0.15, 0.4


@MODELS.register_module()
class BoxLoss(nn.Module):
    """The losses of `BoxRegions` on the samples' `gt_boxes`, for a `DetailSegmentor`."""

    def __init__(
        self, least_fill: float = 0.3, tight_weight: float = 0.03, bias: float = 0.9
    ) -> None:
        super().__init__()
        self.least_fill, self.tight_weight, self.bias = least_fill, tight_weight, bias

    def forward(
        self, prediction: Prediction, samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        boxes = [
            Boxes(*map(sample.gt_boxes.get, Boxes._fields)) if "gt_boxes" in sample else None
            for sample in samples
        ]
        if not any(boxes):
            return {}
        regions = BoxRegions(prediction, boxes)
        losses = dict(
            loss_absence=regions.absence_loss(),
            loss_fill=regions.fill_loss(self.least_fill),
            loss_tight=self.tight_weight * regions.tightness_loss(),
        )
        if strength := ramp_strength(prediction.progress, *SELF_TRAINING_RAMP):
            losses["loss_self"] = strength * regions.self_training_loss(self.bias)
        return losses
