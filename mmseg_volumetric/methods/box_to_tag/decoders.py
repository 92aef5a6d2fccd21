"""Object/background decoders. Each module holds one for every class, and runs them as a batch.

Features are (batch, nets, channels, height, width), and logits (batch, nets, height, width).
Every parameter's first axis is the net, and `nets` chooses among them.
"""

from collections.abc import Sequence

import torch
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

Nets = slice | Tensor


def _weights(*shape: int, fan_in: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-1, 1) * fan_in**-0.5)


class _UpStep(nn.Module):
    """A 2x2 deconvolution, BatchNorm and ReLU."""

    mean: Tensor
    variance: Tensor

    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = _weights(count, inputs, outputs, 2, 2, fan_in=inputs)
        self.scale = nn.Parameter(torch.ones(count, outputs))
        self.shift = nn.Parameter(torch.zeros(count, outputs))
        self.register_buffer("mean", torch.zeros(count, outputs))
        self.register_buffer("variance", torch.ones(count, outputs))

    def forward(self, maps: Tensor, nets: Nets) -> Tensor:
        count, weight = maps.shape[1], self.weight[nets].flatten(0, 1)
        maps = F.conv_transpose2d(maps.flatten(1, 2), weight, stride=2, groups=count)
        # A slice gives views, through which training updates the statistics.
        norm = (part[nets].flatten() for part in (self.mean, self.variance, self.scale, self.shift))
        mean, variance, scale, shift = norm
        maps = F.batch_norm(maps, mean, variance, scale, shift, self.training)
        return maps.relu_().unflatten(1, (count, -1))


@MODELS.register_module()
class BoxUNetDecoder(nn.Module):
    """The published decoder. Each step doubles the side, and then takes in the next finer level.

    Args:
        count: The number of nets.
        in_channels: Of the encoder's levels, finest first. Each has half the side of the last.
        channels: Of the steps.
    """

    def __init__(
        self,
        count: int,
        in_channels: Sequence[int],
        channels: Sequence[int] = (512, 256, 128, 64, 64),
    ) -> None:
        super().__init__()
        *skips, width = in_channels
        self.steps = nn.ModuleList()
        for outputs in channels:
            self.steps.append(_UpStep(count, width, outputs))
            width = outputs + (skips.pop() if skips else 0)
        # A two-way softmax is the sigmoid of one logit.
        self.weight = _weights(count, width, 3, 3, fan_in=9 * width)
        self.bias = nn.Parameter(torch.zeros(count))

    def forward(self, levels: Sequence[Tensor], nets: Nets) -> Tensor:
        *skips, maps = levels
        for step in self.steps:
            maps = step(maps, nets)
            if skips:
                maps = torch.cat([maps, skips.pop()], 2)
        weight, bias = self.weight[nets], self.bias[nets]
        return F.conv2d(maps.flatten(1, 2), weight, bias, padding=1, groups=len(bias))


@MODELS.register_module()
class BoxLinearDecoder(nn.Module):
    """One weight vector for each class, on the deepest level. A few dozen boxes can train it."""

    def __init__(self, count: int, in_channels: Sequence[int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(count, 1, in_channels[-1]))
        self.bias = nn.Parameter(torch.zeros(count, 1, 1))

    def forward(self, levels: Sequence[Tensor], nets: Nets) -> Tensor:
        maps = levels[-1]
        logits = self.weight[nets] @ maps.flatten(3) + self.bias[nets]
        return logits[:, :, 0].unflatten(2, maps.shape[3:])
