"""Training a tag classifier, and making masks from its CAMs."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from mmengine import Config
from numpy.typing import NDArray
from torch import Tensor

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.datasets.geometry import CROPS
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.cams import strongest
from mmseg_volumetric.images import image_size
from mmseg_volumetric.methods.cams.trained import TrainedModel
from mmseg_volumetric.methods.pseudo_masks import Labeller, PseudoMaskStage, training_set
from mmseg_volumetric.methods.stages import STAGES, Job, Stage, TrainStage
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.text import fold


@STAGES.register_module()
class ClassifierStage(TrainStage):
    """A `TrainStage` for a model that learns from tags, which first checks that they suit it."""

    def check(self, cfg: Config) -> None:
        dataset = training_set(cfg)
        if lacking := dataset.image_count - dataset.size_count:
            raise InputError(
                f"{lacking} training images have no row in a size table, and this method needs "
                "every image's tags. Pass --sizes; a cell may say just yes or no."
            )
        first, background = dataset.classes[0], cfg.get("background_class", BACKGROUND)
        if fold(first) != fold(background):
            raise InputError(
                f"The first class is {first}, but the method takes it for the background. Put "
                f"{background} first with --classes, or confirm it with --cfg-options "
                f"background_class={first}."
            )
        for step in cfg.train_dataloader.dataset.pipeline:
            if step["type"] in CROPS:
                raise InputError(
                    f"After the pipeline's {step['type']} no tag is certain, so the classifier "
                    "would learn none. Remove it, or use RandomCropWithTags."
                )


def object_tags_of(dataset: VolumetricDataset) -> Tensor:
    """Booleans (images, classes) for the classes after the background."""
    rows = [dataset.get_data_info(row)["gt_sizes"]["present"] for row in range(len(dataset))]
    return torch.from_numpy(np.stack(rows))[:, 1:]


class CamStage(PseudoMaskStage):
    """Makes masks from the CAMs of the classifier that the stage `classifier` trained.

    Args:
        resizes: Transforms. The CAMs are summed over the sizes that they give, and over flips.
    """

    def __init__(self, name: str, classifier: str, resizes: Sequence[dict]) -> None:
        super().__init__(name)
        self.classifier, self.resizes = classifier, resizes

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.classifier, Stage)

    def load(self, job: Job) -> None:
        self.model = TrainedModel(job.checkpoint_of(self.classifier), self.resizes)

    @abstractmethod
    def mask(self, info: dict, size: tuple[int, int]) -> Tensor:
        """The mask of an image that has at least one tag."""

    def labeller(self, job: Job, dataset: VolumetricDataset) -> Labeller:
        self.load(job)

        def label(info: dict) -> NDArray[np.uint8]:
            size = image_size(info["img_path"])
            if not info["gt_sizes"]["present"][1:].any():
                return np.zeros(size, np.uint8)
            return self.mask(info, size).byte().cpu().numpy()

        return label


@STAGES.register_module()
class CamMaskStage(CamStage):
    """Gives each pixel the tag with the highest CAM, if that is above the score `background`."""

    def __init__(
        self, name: str, classifier: str, resizes: Sequence[dict], background: float
    ) -> None:
        super().__init__(name, classifier, resizes)
        self.background = background

    def mask(self, info: dict, size: tuple[int, int]) -> Tensor:
        cams, classes = self.model.cams(info, size)
        return classes[strongest(cams, self.background)]
