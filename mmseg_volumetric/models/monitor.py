"""What a segmentor reads from, and tells, the running training loop."""

import torch
from mmengine.logging import MessageHub, print_log
from torch import Tensor

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.functional.prediction import Prediction


def training_progress() -> float:
    """The finished part of training. It follows the iteration, so it is right after a resume."""
    hub = MessageHub.get_current_instance()
    total = hub.get_info("max_iters")
    return hub.get_info("iter") / total if total else 1.0


def log_shares(prediction: Prediction, interval: int) -> None:
    """Every `interval` iterations, log how the batch's predicted masks divide into classes."""
    hub = MessageHub.get_current_instance()
    if not interval or (hub.get_info("iter", 0) + 1) % interval:
        return
    shares = prediction.argmax_shares.mean(0).tolist()
    names = hub.get_info("dataset_meta", {}).get("classes", range(len(shares)))
    parts = [f"{name} {share:.1%}" for name, share in zip(names, shares, strict=True) if share]
    print_log(f"Predicted shares in this batch: {', '.join(parts)}", "current")


def require_finite(total: Tensor, values: dict[str, Tensor]) -> None:
    """Stop before a non-finite loss reaches the weights."""
    if not torch.isfinite(total):
        names = ", ".join(name for name, value in values.items() if not torch.isfinite(value))
        iteration = MessageHub.get_current_instance().get_info("iter", 0) + 1
        raise InputError(
            f"The loss is not finite at iteration {iteration} ({names}). Lower the learning "
            "rate, or train without float16."
        )
