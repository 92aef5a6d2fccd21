"""A frozen backbone that computes each input only once."""

import hashlib
from pathlib import Path

import torch
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.files import StrPath
from mmseg_volumetric.functional.precision import autocast_dtype, fast_dtype
from mmseg_volumetric.models.feature_cache import FeatureCache


@MODELS.register_module()
class CachedBackbone(BaseModule):
    """Freezes `backbone` and keeps its outputs on disk, for all runs that share `cache`.

    It pays when the pipeline has few outcomes for an image, such as one size and a flip.

    Args:
        cache: A folder, or None to keep nothing.
        max_gigabytes: Once the folder is this large, nothing is added.
    """

    def __init__(
        self,
        backbone: dict,
        cache: StrPath | None = "work_dirs/backbone_cache",
        max_gigabytes: float = 8,
    ) -> None:
        super().__init__()
        self.network = MODELS.build(backbone).requires_grad_(False)
        self.network.eval()
        self.settings = repr({key: backbone[key] for key in sorted(backbone) if key != "init_cfg"})
        self.cache = FeatureCache(Path(cache), max_gigabytes) if cache else None
        self._weights: tuple[object, str] = None, ""

    def train(self, mode: bool = True) -> "CachedBackbone":
        super().train(mode)
        self.network.eval()
        return self

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        if self.cache is None:
            return tuple(maps.float() for maps in self._compute(images))
        identity = f"{self.settings} {self._digest()} {fast_dtype(images.device)}"
        outputs = [self.cache.get(identity, image, self._compute) for image in images.split(1)]
        dtype = autocast_dtype(images.device)
        return tuple(torch.cat(level).to(dtype) for level in zip(*outputs, strict=True))

    @torch.no_grad()
    def _compute(self, images: Tensor) -> tuple[Tensor, ...]:
        dtype = fast_dtype(images.device)
        with torch.autocast(images.device.type, dtype, enabled=dtype != torch.float32):
            return tuple(self.network(images.contiguous(memory_format=torch.channels_last)))

    def _digest(self) -> str:
        """A hash of the weights, made again whenever loading has changed them."""
        versions = [weight._version for weight in self.network.parameters()]
        if self._weights[0] != versions:
            digest = hashlib.sha256()
            for tensor in self.network.state_dict().values():
                digest.update(tensor.float().cpu().contiguous().numpy().data)
            self._weights = versions, digest.hexdigest()
        return self._weights[1]
