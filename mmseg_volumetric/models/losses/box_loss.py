"""The loss of `fit --boxes`."""

from collections.abc import Sequence

from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_volumetric.functional.box_regions import Boxes, BoxRegions
from mmseg_volumetric.functional.prediction import Prediction


@MODELS.register_module()
class BoxLoss(nn.Module):
    """The losses of `BoxRegions` on the samples' `gt_boxes`, for a `DetailSegmentor`."""

    def __init__(
        self, least_fill: float = 0.6, fill_weight: float = 1.0, tight_weight: float = 0.1
    ) -> None:
        super().__init__()
        self.least_fill, self.fill_weight, self.tight_weight = least_fill, fill_weight, tight_weight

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
        return dict(
            loss_absence=regions.absence_loss(),
            loss_fill=self.fill_weight * regions.fill_loss(self.least_fill),
            loss_tight=self.tight_weight * regions.tightness_loss(),
        )
