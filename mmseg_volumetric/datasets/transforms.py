"""Loading, resizing and packing steps for the pipeline of a `VolumetricDataset`."""

from collections.abc import Sequence

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmengine.structures import BaseDataElement
from mmseg.datasets.transforms import PackSegInputs, Resize
from mmseg.registry import TRANSFORMS

from mmseg_volumetric.images import read_image, read_mask


@TRANSFORMS.register_module()
class ReadImage(BaseTransform):
    """`LoadImageFromFile` for any image that `read_image` takes. Like it, it gives BGR."""

    keeps_sizes = True

    def transform(self, results: dict) -> dict:
        image = read_image(results["img_path"], value_range=results.get("value_range"))
        results["img"] = np.ascontiguousarray(image[..., ::-1])
        results["img_shape"] = results["ori_shape"] = image.shape[:2]
        return results


@TRANSFORMS.register_module()
class ReadMask(BaseTransform):
    """`LoadAnnotations` for the images that have a mask. The others pass through."""

    keeps_sizes = True

    def transform(self, results: dict) -> dict:
        if "seg_map_path" in results:
            results["gt_seg_map"] = read_mask(results["seg_map_path"], **results["mask_options"])
            results["seg_fields"].append("gt_seg_map")
        return results


@TRANSFORMS.register_module()
class ResizeToFit(Resize):
    """Scale the whole image to fit inside `size` (height, width), keeping its proportions.

    `Resize(keep_ratio=True)` turns its bounds to suit the image, so a tall image would not fit
    the size that the data preprocessor pads to.

    Args:
        ratio_range: A random further factor, of at most 1.
    """

    keeps_sizes = True

    def __init__(self, size: Sequence[int], ratio_range: tuple[float, float] = (1, 1)) -> None:
        super().__init__(scale=(size[1], size[0]))
        self.size, self.ratio_range = size, ratio_range

    def transform(self, results: dict) -> dict:
        height, width = results["img"].shape[:2]
        factor = min(self.size[0] / height, self.size[1] / width)
        factor *= np.random.uniform(*self.ratio_range)
        self.scale = max(1, round(width * factor)), max(1, round(height * factor))
        return super().transform(results)


@TRANSFORMS.register_module()
class PackSizeInputs(PackSegInputs):
    """`PackSegInputs` that also packs `gt_sizes`: the fields of `SizeLabels`, for one image."""

    keeps_sizes = True

    def transform(self, results: dict) -> dict:
        packed = super().transform(results)
        if "gt_sizes" in results:
            packed["data_samples"].gt_sizes = BaseDataElement(
                **{
                    field: torch.tensor(
                        row, dtype=torch.bool if field == "present" else torch.float
                    )
                    for field, row in results["gt_sizes"].items()
                }
            )
        return packed
