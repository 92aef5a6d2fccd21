"""Loading and packing steps for the pipeline of a `VolumetricDataset`."""

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmengine.structures import BaseDataElement
from mmseg.datasets import PackSegInputs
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
