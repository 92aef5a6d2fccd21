"""The crop of a classifier's training."""

from typing import Any

from mmseg.datasets.transforms import RandomCrop
from mmseg.registry import TRANSFORMS

from mmseg_volumetric.datasets.crops import WideningCrop


@TRANSFORMS.register_module()
class RandomCropWithTags(WideningCrop):
    """A `RandomCrop` that inherits the whole image's tags, true of it or not. Its bounds widen."""

    keeps_sizes = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(RandomCrop(**kwargs))

    def transform(self, results: dict) -> dict:
        present = results["gt_sizes"]["present"]
        results = super().transform(results)
        results["gt_sizes"]["present"] = present
        return results
