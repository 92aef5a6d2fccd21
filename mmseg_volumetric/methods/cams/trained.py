"""Running the model that an earlier stage trained."""

from collections.abc import Sequence
from pathlib import Path

import torch
from mmengine import Config
from mmengine.dataset import Compose
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.datasets import ReadImage
from mmseg_volumetric.functional.cams import merge_cams


class TrainedModel:
    """The model of a checkpoint, which sees an image once for each of the transforms `resizes`.

    Its methods take an image's `get_data_info`.
    """

    def __init__(self, checkpoint: Path, resizes: Sequence[dict]) -> None:
        saved = torch.load(checkpoint, "cpu")
        model = MODELS.build(Config.fromstring(saved["meta"]["cfg"], ".py").model)
        model.load_state_dict(saved["state_dict"])
        self.model = revert_sync_batchnorm(model).to(get_device()).eval()
        self.resizes = [Compose([resize]) for resize in resizes]

    def inputs(self, info: dict) -> list[Tensor]:
        """A normalised batch of one for each size."""
        read = ReadImage()(dict(info))
        images = (torch.from_numpy(resize(dict(read))["img"]) for resize in self.resizes)
        batches = (dict(inputs=[image.permute(2, 0, 1)]) for image in images)
        return [self.model.data_preprocessor(batch)["inputs"] for batch in batches]

    @torch.no_grad()
    def logits(self, info: dict) -> list[Tensor]:
        """The head's maps (channels, h, w) of the image and its mirror image at each size."""
        views = []
        for image in self.inputs(info):
            plain, mirrored = self.model(torch.cat([image, image.flip(3)]), mode="tensor")
            views += [plain, mirrored.flip(2)]
        return views

    def cams(self, info: dict, size: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The CAMs of the image's tags, and the class indices of the background and those tags."""
        views = self.logits(info)
        tags = torch.tensor(info["gt_sizes"]["present"], device=views[0].device)
        tags[0] = True
        classes = tags.nonzero()[:, 0]
        return merge_cams((logits[classes[1:]] for logits in views), size), classes
