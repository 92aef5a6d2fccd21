"""The stages of BES after its classifier: boundary labels, BENet and the random walk."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmengine import Config
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional import boundaries
from mmseg_volumetric.functional.cams import rescale, strongest
from mmseg_volumetric.functional.dense_crf import dense_crf
from mmseg_volumetric.functional.random_walk import random_walk
from mmseg_volumetric.images import read_image
from mmseg_volumetric.methods.cams.stages import CamStage
from mmseg_volumetric.methods.cams.trained import TrainedModel
from mmseg_volumetric.methods.pseudo_masks import MASKS
from mmseg_volumetric.methods.stages import STAGES, Job, Stage, TrainStage, drop_validation

# The chance that the CRF gives a pixel's own label.
CONFIDENCE = 0.7
CRF = dict(
    steps=10,
    gaussian_sxy=3,
    gaussian_weight=3,
    bilateral_sxy=50,
    bilateral_srgb=5,
    bilateral_weight=10,
)


@STAGES.register_module()
class BoundaryLabelStage(CamStage):
    """Thresholds the CAMs twice, refines both masks by a CRF, and labels where classes meet.

    Args:
        backgrounds: The background scores for sure objects and for sure background.
        crf: Arguments of `dense_crf` that replace the published ones, in the image's own pixels.
        crf_scale: The factor on the image's size at which the CRF runs.
        labels: Further arguments of `boundary_labels`.
    """

    mask_classes = boundaries.BOUNDARY_CLASSES

    def __init__(
        self,
        backgrounds: Sequence[float] = (0.3, 0.07),
        crf: Mapping[str, float] | None = None,
        crf_scale: float = 1.0,
        labels: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.backgrounds, self.crf_scale, self.labels = backgrounds, crf_scale, labels or {}
        self.crf: dict[str, Any] = {**CRF, **(crf or {})}
        for distance in ("gaussian_sxy", "bilateral_sxy"):
            self.crf[distance] *= crf_scale

    def mask(self, info: dict, size: tuple[int, int]) -> Tensor:
        grid = [max(1, round(side * self.crf_scale)) for side in size]
        cams, classes = self.model.cams(info, grid)
        pixels = read_image(info["img_path"], value_range=info["value_range"])
        image = rescale(torch.tensor(pixels, device=cams.device).permute(2, 0, 1), grid)

        def refined(background: float) -> Tensor:
            own = F.one_hot(strongest(cams, background), len(classes)).permute(2, 0, 1).bool()
            chances = torch.where(own, CONFIDENCE, (1 - CONFIDENCE) / len(cams))
            return classes[rescale(dense_crf(chances, image, **self.crf), size).max(0).indices]

        confident = boundaries.confident_labels(*map(refined, self.backgrounds))
        return boundaries.boundary_labels(confident, **self.labels)


@STAGES.register_module()
class BoundaryNetStage(TrainStage):
    """Trains `model`, through `pipeline`, on the boundary labels of the stage `labels`."""

    def __init__(self, labels: str, model: dict, pipeline: Sequence[dict], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.model, self.pipeline = labels, model, pipeline

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.labels, Stage)

    def configure(self, job: Job) -> Config:
        cfg = job.cfg
        # The config's hooks, first weights and validation are the classifier's.
        cfg.model, cfg.custom_hooks, cfg.load_from = self.model, [], None
        drop_validation(cfg)
        dataset = cfg.train_dataloader.dataset
        for key in ("sizes", "table_options", "mask_options"):
            dataset.pop(key, None)
        dataset.update(
            masks=str(job.folder_of(self.labels) / MASKS),
            classes=boundaries.BOUNDARY_CLASSES,
            pipeline=self.pipeline,
        )
        return super().configure(job)


@STAGES.register_module()
class RandomWalkStage(CamStage):
    """Spreads the CAMs up to the boundaries of the stage `detector`, on that network's grid.

    Args:
        detector_resize: The transform under which it sees the image.
        background: The background's score, where the highest of all classes is 1.
        walk: Further arguments of `random_walk`.
    """

    def __init__(
        self,
        detector: str,
        detector_resize: dict,
        background: float = 0.25,
        walk: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.detector, self.detector_resize = detector, detector_resize
        self.background, self.walk = background, walk or {}

    def check(self, cfg: Config) -> None:
        super().check(cfg)
        self.earlier(cfg, self.detector, Stage)

    def load(self, job: Job) -> None:
        super().load(job)
        self.boundary_net = TrainedModel(job.checkpoint_of(self.detector), [self.detector_resize])

    def mask(self, info: dict, size: tuple[int, int]) -> Tensor:
        boundary = torch.cat(self.boundary_net.logits(info)).mean(0).sigmoid()
        cams, classes = self.model.cams(info, boundary.shape)
        spread = rescale(random_walk(cams, boundary, **self.walk), size)
        return classes[strongest(spread, self.background * spread.max().item())]
