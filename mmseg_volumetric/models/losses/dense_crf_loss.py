"""The registered form of `functional.dense_crf.dense_crf_loss`."""

from collections.abc import Sequence
from typing import Any

from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.dense_crf import dense_crf_loss
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.models.losses.base import SizeLoss

# Tang et al. put 2e-9 on the sum over all pairs of a 513 crop, halved to 256 x 256 pixels.
PUBLISHED_WEIGHT = 2e-9 * 256**4


@MODELS.register_module()
class DenseCRFLoss(SizeLoss):
    """Asks pixels of like colour to take one class. It reads no label, so it suits any sample.

    Args:
        sxy, srgb, scale: As for the function, with `srgb` in levels from 0 to 255.
        std: What the data preprocessor divided the channels by.
    """

    default_name = "loss_dense_crf"

    def __init__(
        self,
        sxy: float = 100 / 513,
        srgb: float = 15.0,
        scale: float = 0.5,
        std: Sequence[float] = (58.395, 57.12, 57.375),
        loss_weight: float = PUBLISHED_WEIGHT,
        **kwargs: Any,
    ) -> None:
        super().__init__(loss_weight=loss_weight, **kwargs)
        if min(sxy, srgb, scale) <= 0:
            raise InputError("DenseCRFLoss: sxy, srgb and scale must all be above 0.")
        self.sxy, self.srgb, self.scale, self.std = sxy, srgb, scale, std

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        assert prediction.images is not None
        images = prediction.images * prediction.images.new_tensor(self.std)[:, None, None]
        return dense_crf_loss(prediction, images, self.sxy, self.srgb, self.scale)
