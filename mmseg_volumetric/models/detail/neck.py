"""The fixed step between the backbone and the head."""

from collections.abc import Iterable, Sequence

import torch
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.functional.filter_bank import CHANNELS, filter_bank

POINTS_PER_IMAGE = 200


@MODELS.register_module()
class DetailNeck(BaseModule):
    """Turns `(images, tokens)` into `(filter bank, tokens)`, both standardised. It learns nothing.

    The head treats each point of the bank alone, so it can train on a sparse grid of them and
    predict on a dense one.

    Args:
        train_stride, test_stride: The pixels between two points of the bank.
        train_points: Widen `train_stride` so that an image has about this many points at most.
        projection: The tokens' channels before and after a projection onto their principal
            components. It needs `calibrate`; without it the tokens pass as they are.
    """

    bank_mean: Tensor
    bank_scale: Tensor
    token_mean: Tensor
    token_axes: Tensor

    def __init__(
        self,
        train_stride: float = 7,
        test_stride: float = 3.5,
        train_points: int | None = None,
        projection: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.train_stride, self.test_stride = train_stride, test_stride
        self.train_points, self.projection = train_points, projection
        self.register_buffer("bank_mean", torch.zeros(CHANNELS, 1, 1))
        self.register_buffer("bank_scale", torch.ones(CHANNELS, 1, 1))
        if projection:
            self.register_buffer("token_mean", torch.zeros(projection[0]))
            self.register_buffer("token_axes", torch.eye(*projection))

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self.standardise(self.measure(features))

    def measure(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        images, *tokens = features
        height, width = images.shape[2:]
        stride = self.train_stride if self.training else self.test_stride
        if self.training and self.train_points:
            stride = max(stride, (height * width / self.train_points) ** 0.5)
        grid = [max(1, round(side / stride)) for side in (height, width)]
        # Local variance is a small difference of large sums, which half precision loses.
        with torch.autocast(images.device.type, enabled=False):
            return filter_bank(images.float(), grid), *tokens

    def standardise(self, measured: Sequence[Tensor]) -> tuple[Tensor, ...]:
        bank, *tokens = measured
        if self.projection:
            centred = tokens[0].movedim(1, -1) - self.token_mean.to(tokens[0])
            tokens = [(centred @ self.token_axes.to(centred)).movedim(-1, 1)]
        return (bank - self.bank_mean) / self.bank_scale, *tokens

    @torch.no_grad()
    def calibrate(self, measured: Iterable[Sequence[Tensor]], generator: torch.Generator) -> None:
        """Set the statistics from the `measure` of some images."""

        def draw(maps: Tensor) -> Tensor:
            points = maps.movedim(1, -1).flatten(0, 2).cpu()
            return points[torch.randint(len(points), (POINTS_PER_IMAGE,), generator=generator)]

        drawn = [[draw(maps).float() for maps in features] for features in measured]
        bank, *tokens = (torch.cat(column) for column in zip(*drawn, strict=True))
        self.bank_mean.copy_(bank.mean(0)[:, None, None])
        self.bank_scale.copy_(bank.std(0).clamp(min=0.02)[:, None, None])
        if self.projection:
            kept = self.projection[1]
            variances, axes = torch.linalg.eigh(tokens[0].T.cov())
            # A random rotation spreads each component over all channels, so that dropping a
            # channel never drops a main component whole.
            rotation = torch.linalg.qr(torch.randn(kept, kept, generator=generator)).Q
            scale = variances[-kept:].mean().clamp(min=1e-6).sqrt()
            self.token_mean.copy_(tokens[0].mean(0))
            self.token_axes.copy_(axes[:, -kept:] @ rotation / scale)
