"""Single-Stage's head: a deep and a shallow branch, mixed by a stochastic gate."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmseg.models.decode_heads.aspp_head import ASPPModule
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import resize

BACKGROUND_LOGIT = 1.0


def stochastic_gate(deep: Tensor, shallow: Tensor, rate: float, training: bool) -> Tensor:
    """In training, each element is `shallow` with probability `rate`, and the mean is `deep`."""
    if not training:
        return (1 - rate) * deep + rate * shallow
    chosen = torch.rand_like(deep, dtype=torch.float32) < rate
    return torch.where(chosen, shallow, (deep - rate * shallow) / (1 - rate))


class GlobalCueInjection(nn.Module):
    """Gives normalised shallow features a scale and a shift from the deep ones' global maximum."""

    def __init__(self, shallow_channels: int, channels: int, norm_cfg: dict) -> None:
        super().__init__()
        self.cues = ConvModule(channels, 2 * channels, 1, norm_cfg=norm_cfg)
        plain = dict(norm_cfg, affine=False)
        self.normalise = ConvModule(shallow_channels, channels, 1, norm_cfg=plain, act_cfg=None)
        self.project = ConvModule(channels, channels, 1, norm_cfg=norm_cfg)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        scale, shift = F.adaptive_max_pool2d(self.cues(deep), 1).chunk(2, 1)
        return self.project(F.relu(self.normalise(shallow) * (1 + scale) + shift))


@MODELS.register_module()
class SingleStageHead(BaseDecodeHead):
    """Takes a shallow and a deep level, and gives logits at the shallow one's resolution.

    Args:
        dilations: The rates of the ASPP branches, beside which the image is pooled.
        skip_channels: The width at which shallow features join the deep branch.
        gate_rate: The shallow branch's share in the gate.
        kernel_size: Of the three convolutions after the ASPP.
        dropout_ratios: After the ASPP, and after each of the last two convolutions.
        **kwargs: The arguments of `BaseDecodeHead`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int,
        norm_cfg: dict,
        dilations: Sequence[int] = (1, 12, 24, 36),
        skip_channels: int = 48,
        gate_rate: float = 0.3,
        kernel_size: int = 3,
        dropout_ratios: Sequence[float] = (0.5, 0.5, 0.1),
        dropout_ratio: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            in_channels,
            channels,
            input_transform="multiple_select",
            dropout_ratio=dropout_ratio,
            **kwargs,
        )
        shallow, deep = in_channels
        project = partial(ConvModule, kernel_size=1, norm_cfg=norm_cfg)
        convolve = partial(project, kernel_size=kernel_size, padding=kernel_size // 2)
        dropouts = [nn.Dropout(ratio) for ratio in dropout_ratios]
        self.aspp = ASPPModule(dilations, deep, channels, None, norm_cfg, self.act_cfg)
        self.image_pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), project(deep, channels))
        self.bottleneck = nn.Sequential(
            project((len(dilations) + 1) * channels, channels), dropouts[0]
        )
        self.skip = project(shallow, skip_channels)
        self.fuse = convolve(channels + skip_channels, channels)
        self.injection = GlobalCueInjection(shallow, channels, norm_cfg)
        self.gate_rate = gate_rate
        self.convs = nn.Sequential(
            convolve(channels, channels), dropouts[1], convolve(channels, channels), dropouts[2]
        )
        self.conv_seg = nn.Conv2d(channels, self.num_classes - 1, 1)

    def init_weights(self) -> None:
        super().init_weights()
        # MMCV scales by fan-out. Weights that large, before a norm layer, learn slowly.
        for module in self.modules():
            if isinstance(module, ConvModule):
                module.conv.reset_parameters()

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        shallow, deep = self._transform_inputs(inputs)
        if self.dropout:
            deep = self.dropout(deep)
        branches = self.aspp(deep)
        deep = self.bottleneck(
            torch.cat([*branches, self.image_pool(deep).expand_as(branches[0])], 1)
        )
        deep = self.fuse(torch.cat([resize(deep, shallow.shape[2:]), self.skip(shallow)], 1))
        mixed = stochastic_gate(deep, self.injection(shallow, deep), self.gate_rate, self.training)
        objects = self.conv_seg(self.convs(mixed))
        return F.pad(objects, (0, 0, 0, 0, 1, 0), value=BACKGROUND_LOGIT)
