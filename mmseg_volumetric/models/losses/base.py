"""The interface of losses that learn from size labels."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction


class SizeLoss(nn.Module, ABC):
    """An entry of a segmentor's `size_losses`. Subclasses set `default_name` and `compute`.

    Args:
        loss_weight: The factor on the loss.
        loss_name: Its name in the log. Losses with one name add up.
    """

    default_name: str

    def __init__(self, loss_weight: float = 1.0, loss_name: str | None = None) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.loss_name = loss_name or self.default_name
        if "loss" not in self.loss_name:
            raise InputError(
                f"loss_name {self.loss_name!r} must contain 'loss', or MMEngine will not train it."
            )

    def forward(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        return self.loss_weight * self.compute(prediction, labels)

    @abstractmethod
    def compute(self, prediction: Prediction, labels: SizeLabels) -> Tensor:
        """The unweighted loss, as a mean over the batch."""
