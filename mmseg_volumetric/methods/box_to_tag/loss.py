"""The regularised loss, as a registered module."""

from dataclasses import dataclass

from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.functional import box_losses
from mmseg_volumetric.methods.box_to_tag.crops import CropLayout

# As shares of the grid's side. They are 4 and 3 pixels in the published crops of 128.
CENTRE, BORDER = 4 / 128, 3 / 128


@MODELS.register_module()
@dataclass
class RegularisedBoxLoss:
    """The loss of the object/background nets. The defaults are the published base loss.

    Attributes:
        tight: T. The tight box prior replaces the centre term, and the border is the whole margin.
        negatives: N. Crops of other classes should hold no object.
        annealing: The first part of training, in which the sparse CRF has `annealing_weight` and
            its sigma rises from `first_sigma`. At full weight, a new net gives a constant mask.
        volume, min_volume: Shares of the box.
    """

    tight: bool = False
    negatives: bool = False
    crf_weight: float = 100
    sigma: float = 0.15
    annealing: float = 15 / 65
    annealing_weight: float = 1
    first_sigma: float = 0.05
    volume: float = 0.5
    volume_weight: float = 1
    min_volume: float = 0.3
    min_volume_weight: float = 5
    centre_weight: float = 1
    border_weight: float = 1
    tight_weight: float = 1
    negative_weight: float = 2

    def crf_settings(self, progress: float) -> tuple[float, float]:
        """The sparse CRF's weight and sigma, when `progress` of the training is done."""
        if progress >= self.annealing:
            return self.crf_weight, self.sigma
        rise = (self.sigma - self.first_sigma) * progress / self.annealing
        return self.annealing_weight, self.first_sigma + rise

    def on_positives(
        self, x: Tensor, colours: Tensor, layout: CropLayout, progress: float
    ) -> dict[str, Tensor]:
        """Each weighted term for each net. `x` and `colours` are as in `box_losses`."""
        weight, sigma = self.crf_settings(progress)
        inside = layout.inside(x)
        strip = layout.margin_cells if self.tight else max(1, round(BORDER * layout.grid))
        terms = dict(
            crf=weight * box_losses.sparse_crf(x, colours, sigma),
            volume=self.volume_weight * box_losses.batch_volume(inside, self.volume),
            min_volume=self.min_volume_weight * box_losses.minimum_volume(inside, self.min_volume),
            border=self.border_weight * box_losses.border_prior(x, strip),
        )
        if self.tight:
            return terms | dict(tight=self.tight_weight * box_losses.tight_box_prior(inside))
        side = max(1, round(CENTRE * layout.grid))
        return terms | dict(centre=self.centre_weight * box_losses.centre_prior(x, side))

    def on_negatives(self, x: Tensor, absent: Tensor) -> dict[str, Tensor]:
        return dict(negative=self.negative_weight * box_losses.negative_volume(x, absent))
