"""Square crops around boxes, their frozen features, and the way back to a box's pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from mmengine.device import get_device
from mmseg.registry import MODELS
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.methods.box_to_tag.dataset import PixelBox

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's
ENCODER_BATCH = 8


@dataclass(frozen=True)
class CropLayout:
    """Every box is stretched to fill a square crop, apart from a margin on each side.

    Attributes:
        size, margin: In pixels of the encoder's input.
        grid: The side of the nets' output, in cells.
    """

    size: int = 128
    margin: int = 10
    grid: int = 128

    def __post_init__(self) -> None:
        if not 0 < 2 * self.margin < self.size or self.margin * self.grid % self.size:
            raise InputError(
                f"{self}: the margin must be a whole number of the grid's cells, above 0 and "
                "less than half the size."
            )

    @property
    def margin_cells(self) -> int:
        return self.margin * self.grid // self.size

    def inside(self, maps: Tensor) -> Tensor:
        """The box's part of maps on the grid."""
        cells = self.margin_cells
        return maps[..., cells:-cells, cells:-cells]

    def extent(self, box: PixelBox) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the box's crop in its image."""
        down, across = (side * self.margin / (self.size - 2 * self.margin) for side in box.shape)
        return box.left - across, box.top - down, box.right + across, box.bottom + down

    def window(self, box: PixelBox) -> PixelBox:
        """The whole pixels that the crop touches."""
        left, top, right, bottom = self.extent(box)
        far = math.ceil(right), math.ceil(bottom)
        return PixelBox(box.label, math.floor(left), math.floor(top), *far)

    def cut(self, image: NDArray[np.uint8], boxes: Sequence[PixelBox]) -> Tensor:
        """The normalised crops (boxes, 3, size, size). Beyond the image is the mean colour."""
        whole, crops = Image.fromarray(image), []
        for box in boxes:
            window = self.window(box)
            canvas = Image.new("RGB", window.shape[::-1], tuple(map(round, MEAN)))
            canvas.paste(whole, (-window.left, -window.top))
            left, top, right, bottom = self.extent(box)
            part = left - window.left, top - window.top, right - window.left, bottom - window.top
            crops.append(canvas.resize((self.size, self.size), Image.Resampling.BILINEAR, part))
        pixels = torch.from_numpy(np.array(crops))
        return ((pixels - torch.tensor(MEAN)) / torch.tensor(STD)).movedim(3, 1)

    def paste(self, logits: Tensor, box: PixelBox) -> NDArray[np.bool_]:
        """The object's pixels within the box, from one crop's logits (grid, grid)."""
        inner = self.inside(logits)[None, None]
        return (F.interpolate(inner, box.shape, mode="bilinear")[0, 0] > 0).cpu().numpy()


class CropEncoder:
    """The frozen encoder that all the nets share. `encoder` is the config of a backbone."""

    def __init__(self, encoder: dict, layout: CropLayout) -> None:
        self.layout = layout
        self.frozen = MODELS.build(dict(type="CachedBackbone", backbone=encoder, cache=None))
        self.frozen.network.init_weights()
        self.frozen.to(get_device())

    def __call__(self, crops: Tensor) -> list[Tensor]:
        """The crops' colours on the grid, and then each of the encoder's outputs."""
        grid = self.layout.grid, self.layout.grid
        colours = F.interpolate(crops, grid, mode="bilinear", antialias=True)
        parts = [self.frozen(part.to(get_device())) for part in crops.split(ENCODER_BATCH)]
        levels = (torch.cat(level).cpu().bfloat16() for level in zip(*parts, strict=True))
        return [maps.contiguous() for maps in (colours.half(), *levels)]
