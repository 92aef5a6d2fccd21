"""Backbones that hand the image on, so that a head can recover detail from it."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, file_digest
from mmseg_volumetric.functional.precision import fast_dtype
from mmseg_volumetric.models.feature_cache import FeatureCache
from mmseg_volumetric.models.weights import WEIGHTS_FILE, hub_file

PATCH = 14
# In patches: the largest side of one pass, and the context that a tile shares with the next.
TILE, MARGIN = 48, 4
ADVICE = (
    "To work offline, put config.json and model.safetensors in a folder, and give that as "
    "fit's --backbone or a config's model.backbone.name."
)


@MODELS.register_module()
class ImageOnly(BaseModule):
    """No network at all: the output is `(images,)`."""

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (images,)


@MODELS.register_module()
class DINOv2(BaseModule):
    """A pretrained DINOv2. The output is `(images, tokens)`, the tokens at stride 14.

    Args:
        name: A Hugging Face repository, or a folder with its config.json and model.safetensors.
        frozen: Keep the weights fixed. They then load on first use and stay out of checkpoints.
        checksum: The SHA-256 that the weights file must have.
        cache: A folder that keeps a frozen model's tokens.
        with_images: If not, the output is `(tokens,)`, as a stock head expects.
    """

    def __init__(
        self,
        name: str = "facebook/dinov2-with-registers-base",
        frozen: bool = True,
        checksum: str | None = None,
        cache: StrPath | None = None,
        with_images: bool = True,
    ) -> None:
        super().__init__()
        self.name, self.cache, self.with_images = name, cache, with_images
        settings = hub_file(name, "config.json", ADVICE).read_text(encoding="utf-8")
        self.settings = json.loads(settings)
        if self.settings.get("model_type") not in ("dinov2", "dinov2_with_registers"):
            raise InputError(f"{name} is a {self.settings.get('model_type')} model, not a DINOv2.")
        self.channels: int = self.settings["hidden_size"]
        self.weights: Path = hub_file(name, WEIGHTS_FILE, ADVICE)
        if checksum and checksum != self.checksum:
            raise InputError(
                f"The weights of {name} are not the ones that this model was trained on, whose "
                f"SHA-256 is {checksum}. Name a folder with those in model.backbone.name."
            )
        self.network = None if frozen else self._load(torch.device("cpu"), torch.float32)
        self._frozen: dict[torch.device, nn.Module] = {}

    @cached_property
    def checksum(self) -> str:
        return file_digest(self.weights)

    def init_weights(self) -> None:
        """Keep the pretrained weights: MMEngine would let the network draw new ones."""

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        tokens = self._encode(images)
        return (images, tokens) if self.with_images else (tokens,)

    def _encode(self, images: Tensor) -> Tensor:
        if self.network is not None:
            return _tokens(self.network, images)
        if self.cache is None:
            return self._frozen_tokens(images)
        identity = f"{self.checksum} {self.settings} {fast_dtype(images.device)} {TILE} {MARGIN}"
        cache = FeatureCache(Path(self.cache))
        tokens = [
            cache.get(identity, image, lambda image: [self._frozen_tokens(image)])[0]
            for image in images.split(1)
        ]
        return torch.cat(tokens)

    @torch.no_grad()
    def _frozen_tokens(self, images: Tensor) -> Tensor:
        device, dtype = images.device, fast_dtype(images.device)
        if device not in self._frozen:
            self._frozen[device] = self._load(device, dtype)
        return _tokens(self._frozen[device], images.to(dtype))

    def _load(self, device: torch.device, dtype: torch.dtype) -> nn.Module:
        from mmseg_volumetric.models.detail.network import load_network

        return load_network(self.weights.parent, device, dtype)


def _tokens(network: nn.Module, images: Tensor) -> Tensor:
    def one_pass(tile: Tensor) -> Tensor:
        grid = tile.shape[2] // PATCH, tile.shape[3] // PATCH
        # The class token and the registers come first.
        patches = network(tile).last_hidden_state[:, -grid[0] * grid[1] :]
        return patches.mT.unflatten(2, grid)

    size = [max(1, round(side / PATCH)) * PATCH for side in images.shape[2:]]
    if size != list(images.shape[2:]):
        images = F.interpolate(images, size, mode="bilinear")
    return tiled(one_pass, images)


def tiled(one_pass: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """Apply `one_pass`, which maps pixels to patches, in overlapping tiles if need be."""
    grid = [side // PATCH for side in images.shape[2:]]
    if grid[0] * grid[1] <= TILE * TILE:
        return one_pass(images)
    axis, side = (2, grid[0]) if grid[0] > grid[1] else (3, grid[1])
    count = -(-side // (TILE - 2 * MARGIN))
    parts = []
    for index in range(count):
        start, end = index * side // count, (index + 1) * side // count
        first, last = max(0, start - MARGIN), min(side, end + MARGIN)
        strip = images.narrow(axis, first * PATCH, (last - first) * PATCH)
        parts.append(tiled(one_pass, strip).narrow(axis, start - first, end - start))
    return torch.cat(parts, axis)
