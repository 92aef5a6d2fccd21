"""Registered forms of the losses in `functional.size_losses`, which documents them."""

from typing import Any, get_args

from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional import size_losses
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.models.losses.base import SizeLoss


@MODELS.register_module()
class QuadraticVolumeLoss(SizeLoss):
    default_name = "loss_qvl"

    def __init__(self, target: size_losses.Target = "upper", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if target not in get_args(size_losses.Target):
            raise InputError(f"QuadraticVolumeLoss: target is {target!r}; use upper or midpoint.")
        self.target = target

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return size_losses.quadratic_volume_loss(prediction.shares, labels, self.target)


@MODELS.register_module()
class OutsideQuadraticVolumeLoss(SizeLoss):
    default_name = "loss_oqvl"

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return size_losses.outside_quadratic_volume_loss(prediction.shares, labels)


@MODELS.register_module()
class NegativeLoss(SizeLoss):
    default_name = "loss_negative"

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return size_losses.negative_loss(prediction, labels)


@MODELS.register_module()
class TagLoss(SizeLoss):
    default_name = "loss_tag"

    def __init__(self, background: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.background = background

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return size_losses.tag_loss(prediction, labels, self.background)
