"""Training SSNet-1, and making pseudo masks with it."""

from typing import Any

import numpy as np
import torch
from mmengine import Config
from numpy.typing import NDArray

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.dense_crf import dense_crf
from mmseg_volumetric.images import read_image
from mmseg_volumetric.methods.cams.stages import ClassifierStage
from mmseg_volumetric.methods.cams.trained import TrainedModel
from mmseg_volumetric.methods.pseudo_masks import Labeller, PseudoMaskStage
from mmseg_volumetric.methods.ssnet.saliency_data import SaliencyDataset
from mmseg_volumetric.methods.stages import STAGES, Job, Stage


@STAGES.register_module()
class SSNetTrainStage(ClassifierStage):
    """Finds faults in the saliency data too, before the run claims its folder."""

    def check(self, cfg: Config) -> None:
        SaliencyDataset(cfg.saliency_root)
        super().check(cfg)


@STAGES.register_module()
class SSNetMaskStage(PseudoMaskStage):
    """Keeps the class maps that an image's tags allow, and refines them with the dense CRF.

    Args:
        source: The stage that trained the model.
        scale: The width and height at which the model sees an image.
        crf: Options of `dense_crf`.
    """

    def __init__(
        self,
        name: str,
        source: str = "train",
        scale: tuple[int, int] = (256, 256),
        crf: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(name)
        self.source, self.scale, self.crf = source, scale, crf or {}

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.source, Stage)

    def labeller(self, job: Job, dataset: VolumetricDataset) -> Labeller:
        stretch = dict(type="Resize", scale=tuple(self.scale))
        trained = TrainedModel(job.checkpoint_of(self.source), [stretch])

        def label(info: dict) -> NDArray[np.uint8]:
            logits = torch.stack(trained.logits(info)).mean(0)
            pixels = read_image(info["img_path"], value_range=info["value_range"])
            image = torch.tensor(pixels, device=logits.device).permute(2, 0, 1)
            allowed = torch.tensor(info["gt_sizes"]["upper"] > 0, device=logits.device)
            allowed[0] = True
            maps = resize(logits[None, allowed], image.shape[1:])[0].softmax(0)
            winners = dense_crf(maps, image, **self.crf).max(0).indices
            return allowed.nonzero()[winners, 0].byte().cpu().numpy()

        return label
