"""A model together with the pipeline that feeds it."""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from warnings import catch_warnings

import numpy as np
import torch
from mmengine import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from mmengine.registry import DefaultScope
from mmseg.registry import MODELS
from numpy.typing import NDArray
from torch import Tensor

from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, atomic_path, write_text
from mmseg_volumetric.models.detail import DetailSegmentor, DINOv2
from mmseg_volumetric.runs.folder import CHECKPOINT, CONFIG, Run


class Predictor:
    """Builds the model of `config`, on a GPU if there is one. Calling it gives an image's mask.

    Args:
        value_range: How images of more than 8 bits are scaled.
        cache: A folder that keeps the backbone's tokens.
    """

    def __init__(
        self, config: Config, value_range: Sequence[float] | None, cache: StrPath | None = None
    ) -> None:
        self.config, self.value_range = config, value_range
        # MMSeg's heads warn about a deprecated call of their own.
        with DefaultScope.overwrite_default_scope("mmseg"), catch_warnings(action="ignore"):
            self.model: DetailSegmentor = MODELS.build(config.model).to(get_device())
            self.pipeline = Compose(config.test_dataloader.dataset.pipeline)
        if isinstance(self.model.backbone, DINOv2):
            self.model.backbone.cache = cache

    @classmethod
    def load(cls, run: Run, cache: StrPath | None = None) -> "Predictor":
        predictor = cls(load_config(run.folder / CONFIG), run.value_range, cache)
        try:
            saved = torch.load(run.folder / CHECKPOINT, "cpu", weights_only=True)
            predictor.model.load_state_dict(saved["state_dict"])
        except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
            raise InputError(f"Cannot load {run.folder / CHECKPOINT}: {error}") from None
        return predictor

    def save(self, run: Run) -> None:
        write_text(run.folder / CONFIG, self.config.pretty_text)
        weights = {key: value.cpu() for key, value in self.model.state_dict().items()}
        meta = dict(dataset_meta=dict(classes=run.classes, value_range=run.value_range))
        with atomic_path(run.folder / CHECKPOINT) as draft:
            torch.save(dict(state_dict=weights, meta=meta), draft)

    @torch.no_grad()
    def __call__(self, image: Path) -> NDArray[np.uint8]:
        self.model.eval()
        return self.model.test_step(self._batch(image))[0].pred_sem_seg.data[0].cpu().numpy()

    @torch.no_grad()
    def measure(self, image: Path) -> tuple[Tensor, ...]:
        """What the neck measures of `image` for training, before it is standardised."""
        inputs = self.model.data_preprocessor(self._batch(image))["inputs"]
        return self.model.neck.train().measure(self.model.backbone(inputs))

    def _batch(self, image: Path) -> dict:
        item = dict(img_path=str(image), value_range=self.value_range)
        return pseudo_collate([self.pipeline(item)])
