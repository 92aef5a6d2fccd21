"""Reading an image at a run's working scale."""

import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS
from PIL import Image

from mmseg_volumetric.images import image_size, read_image


@TRANSFORMS.register_module()
class ReadScaledImage(BaseTransform):
    """`ReadImage`, resized to the area of a square with the side `resolution`.

    Args:
        multiple: Round each side to a multiple of this.
        enlarge: Whether a smaller image is resized too.
    """

    keeps_sizes = True

    def __init__(self, resolution: int, multiple: int = 1, enlarge: bool = True) -> None:
        self.resolution, self.multiple, self.enlarge = resolution, multiple, enlarge

    def transform(self, results: dict) -> dict:
        path = results["img_path"]
        original = image_size(path)
        factor = self.resolution / (original[0] * original[1]) ** 0.5
        factor = factor if self.enlarge else min(factor, 1)
        height, width = (
            max(1, round(side * factor / self.multiple)) * self.multiple for side in original
        )
        image = read_image(
            path, value_range=results.get("value_range"), min_size=min(height, width)
        )
        image = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))
        results["img"] = np.ascontiguousarray(image[..., ::-1])
        results["img_shape"], results["ori_shape"] = (height, width), original
        return results
