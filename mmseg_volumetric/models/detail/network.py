"""Loading a DINOv2 with `transformers`, whose import takes seconds. Import this module late."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AutoModel

BY_HEADS = "volumetric_by_heads"


def attention_by_heads(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any
) -> tuple[Tensor, None]:
    """Plain attention on (batch, heads, tokens, width), one head at a time.

    Torch's fused CPU kernel is no faster in bfloat16 than in float32. Matrix products are, as
    long as their scores fit in the processor's cache.
    """
    heads = zip(
        (query * query.shape[3] ** -0.5).unbind(1), key.unbind(1), value.unbind(1), strict=True
    )
    return torch.stack([(q @ k.mT).softmax(2) @ v for q, k, v in heads], 2), None


AttentionInterface.register(BY_HEADS, attention_by_heads)


def load_network(folder: Path, device: torch.device, dtype: torch.dtype) -> nn.Module:
    attention = BY_HEADS if (device.type, dtype) == ("cpu", torch.bfloat16) else "sdpa"
    network = AutoModel.from_pretrained(folder, dtype=dtype, attn_implementation=attention)
    network.embeddings.mask_token.requires_grad_(False)  # It is unused, which DDP would refuse.
    return network.to(device)
