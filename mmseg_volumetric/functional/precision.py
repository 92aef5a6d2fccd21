"""Choosing the number type by what the hardware can do."""

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where it is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast_dtype(device: torch.device) -> torch.dtype:
    """The type that layers on `device` compute in right now."""
    enabled = torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if enabled else torch.float32
