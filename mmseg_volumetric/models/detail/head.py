"""A light head that joins coarse tokens with fine colour."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmseg_volumetric.functional.filter_bank import CHANNELS


@MODELS.register_module()
class DetailHead(BaseDecodeHead):
    """Logits on the grid of a `DetailNeck`'s filter bank.

    Each token gives coarse logits and a short code. At each point, the code decides how colour
    and texture correct those logits. No layer looks at the whole image, so the head cannot meet
    the sizes by pooling.

    Args:
        in_channels: The channels of the tokens, or 0 to classify by colour and texture alone.
        channels: The width of the token layer.
        detail_channels: The width of the code.
        dropout_ratio: The part of the token channels that is dropped in training.
        mixing: In training, each token gains this much of a random one from another image.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 256,
        detail_channels: int = 32,
        dropout_ratio: float = 0.25,
        mixing: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            in_channels, channels, dropout_ratio=dropout_ratio, init_cfg=None, **kwargs
        )
        del self.conv_seg
        self.mixing = mixing
        if in_channels:
            self.token_layer = nn.Sequential(nn.Linear(in_channels, channels), nn.ReLU(True))
            self.coarse = nn.Linear(channels, self.num_classes)
        self.detail = nn.ModuleDict(
            dict(
                colour=nn.Linear(CHANNELS, detail_channels),
                correction=nn.Linear(detail_channels, self.num_classes),
            )
        )
        if in_channels:
            self.detail["code"] = nn.Linear(channels, detail_channels)
        for weight in self.detail["correction"].parameters():
            nn.init.zeros_(weight)
        self.use_detail(True)

    def use_detail(self, used: bool) -> None:
        self.detail_is_used = used
        self.detail.requires_grad_(used)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        bank, grid = inputs[0], inputs[0].shape[2:]
        parts = []
        if self.in_channels:
            tokens = _mix(inputs[1], self.mixing) if self.training and self.mixing else inputs[1]
            tokens = self.dropout(tokens) if self.dropout else tokens
            hidden = self.token_layer(tokens.movedim(1, -1))
            parts.append(_upsample(self.coarse(hidden), grid))
        if self.detail_is_used:
            detail = self.detail["colour"](bank.movedim(1, -1))
            if self.in_channels:
                detail = detail + _upsample(self.detail["code"](hidden), grid)
            # The factor lets this small branch keep pace with the tokens at one learning rate.
            parts.append(4 * self.detail["correction"](detail.relu_()))
        return sum(parts[1:], parts[0]).movedim(-1, 1).contiguous()


def _mix(tokens: Tensor, weight: float) -> Tensor:
    # One partner for a whole image also shifts its mean, by which the head would recognise it.
    own = tokens.flatten(2).mT
    others = own.roll(1, 0).index_select(1, torch.randperm(own.shape[1], device=own.device))
    return own.add(others, alpha=weight).mT.unflatten(2, tokens.shape[2:])


def _upsample(maps: Tensor, grid: Sequence[int]) -> Tensor:
    """Bilinear interpolation of (batch, height, width, channels)."""
    return F.interpolate(maps.movedim(-1, 1), tuple(grid), mode="bilinear").movedim(1, -1)
