"""The losses of the default recipe. Each comes in gradually, over a `ramp` of training."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.functional import smoothness
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.size_divergence import size_divergence_loss
from mmseg_volumetric.models.losses.base import SizeLoss

FIRST_TOLERANCE = 0.5


def ramp_strength(progress: float, start: float, end: float) -> float:
    return 1.0 if progress >= end else max(0.0, progress - start) / max(end - start, 1e-9)


class RampedLoss(SizeLoss):
    """A loss with a `ramp`: the parts of training at which it starts and reaches full strength."""

    def __init__(self, ramp: Sequence[float] = (0.2, 0.5), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start, self.end = ramp

    def strength(self, progress: float) -> float:
        return ramp_strength(progress, self.start, self.end)


@MODELS.register_module()
class SizeDivergenceLoss(RampedLoss):
    """`size_divergence_loss` on the shares of a sharpened softmax.

    It starts as a plain divergence to the point targets, since an untrained model finds every
    size far off. The ramp leads to these settings.

    Args:
        tolerance, slack: As for the function.
        sharpness: The factor on the logits. Blurred probabilities can meet every size while their
            argmax does not, and this closes that way out.
    """

    default_name = "loss_size"

    def __init__(
        self,
        tolerance: float = 0.03,
        slack: float = 1.0,
        sharpness: float = 3.0,
        ramp: Sequence[float] = (0.05, 0.5),
        **kwargs: Any,
    ) -> None:
        super().__init__(ramp, **kwargs)
        self.tolerance, self.slack, self.sharpness = tolerance, slack, sharpness

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        strength = self.strength(prediction.progress)
        factor = 1 + (self.sharpness - 1) * strength
        shares = replace(prediction, logits=prediction.logits * factor).shares
        tolerance = FIRST_TOLERANCE * (self.tolerance / FIRST_TOLERANCE) ** strength
        return size_divergence_loss(shares, labels, tolerance, self.slack * strength)


class SmoothnessLoss(RampedLoss):
    """A regulariser for the images that have size labels. A mask needs no such guess."""

    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        strength = self.strength(prediction.progress)
        if not strength:
            return 0 * prediction.logits[:, 0, 0, 0].sum()
        return strength * (self.disagreement(prediction) * labels.known.any(1)).mean()

    @abstractmethod
    def disagreement(self, prediction: Prediction) -> Tensor:
        """The cost of each image."""


@MODELS.register_module()
class ColourSmoothnessLoss(SmoothnessLoss):
    default_name = "loss_colour"

    def __init__(
        self, distances: Sequence[int] = (1, 2), loss_weight: float = 0.15, **kwargs: Any
    ) -> None:
        super().__init__(loss_weight=loss_weight, **kwargs)
        self.distances = distances

    def disagreement(self, prediction: Prediction) -> Tensor:
        assert prediction.images is not None
        return smoothness.colour_disagreement(prediction, prediction.images, self.distances)


@MODELS.register_module()
class FeatureSmoothnessLoss(SmoothnessLoss):
    default_name = "loss_feature"

    def __init__(self, temperature: float = 0.1, loss_weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(loss_weight=loss_weight, **kwargs)
        self.temperature = temperature

    def disagreement(self, prediction: Prediction) -> Tensor:
        assert prediction.features is not None
        return smoothness.feature_disagreement(prediction, prediction.features, self.temperature)


@MODELS.register_module()
class CompactnessLoss(SmoothnessLoss):
    """Keeps a class from making up its size with odds and ends that do not look like it."""

    default_name = "loss_compact"

    def __init__(self, loss_weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(loss_weight=loss_weight, **kwargs)

    def disagreement(self, prediction: Prediction) -> Tensor:
        assert prediction.features is not None
        return smoothness.feature_spread(prediction, prediction.features)
