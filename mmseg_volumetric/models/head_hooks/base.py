"""The hook interface, and the hook for plain heads."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import torch
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_volumetric.errors import InputError

# Takes the batch rows that have a mask, which may be none, and their samples.
MaskLoss = Callable[[list[int], list[SegDataSample]], dict[str, Tensor]]


@dataclass
class HeadOutput:
    """One pass of a head. Class maps are (batch, classes, height, width), at any resolution.

    Attributes:
        logits: The class map that the head predicts with; None if it predicts no classes.
        raw: What the head's `loss_by_feat` takes, batch first. By default, `logits`. Every
            tensor in it stays in the graph, also in a batch with no masks.
        side: Further class maps by name. Their size losses get the auxiliary weight.
        presence: Logits (batch, classes) for which classes are in the image.
        features: The map that feature losses compare. By default, the head's deepest input.
        mask_loss: Replaces the call to `loss_by_feat`.
    """

    logits: Tensor | None
    raw: Any = None
    side: Mapping[str, Tensor] = field(default_factory=dict)
    presence: Tensor | None = None
    features: Tensor | None = None
    mask_loss: MaskLoss | None = None


@singledispatch
def class_logits(head: nn.Module, features: Sequence[Tensor], *cascade: Any) -> Tensor | HeadOutput:
    """Run `head`, and return its class logits or a `HeadOutput`.

    Add a hook for another kind of head with `@class_logits.register(MyHead)`. A later stage of a
    cascade also gets the previous stage's `raw` output and the model's `train_cfg`.
    """
    return head.forward(features, *cascade[:1])


def run_head(head: Any, features: Sequence[Tensor], *cascade: Any) -> HeadOutput:
    """The hook's result, with its defaults filled in."""
    found = class_logits(head, features, *cascade)
    output = found if isinstance(found, HeadOutput) else HeadOutput(found)
    if output.raw is None:
        output.raw = output.logits
    if output.features is None:
        output.features = _deepest_input(head, features)
    return output


def tensors_in(nested: Any) -> Iterator[Tensor]:
    if isinstance(nested, Tensor):
        yield nested
    elif isinstance(nested, list | tuple | dict):
        for inner in nested.values() if isinstance(nested, dict) else nested:
            yield from tensors_in(inner)


def class_map(head: Any, logits: Any) -> Tensor:
    """`logits` in float32, with a channel for each class even if the head is binary."""
    channels = logits.shape[1] if isinstance(logits, Tensor) and logits.ndim == 4 else None
    if channels == 1 and head.num_classes == 2:
        # The classes tie where the sigmoid meets the threshold, as they do in prediction.
        tie = math.log(head.threshold / (1 - head.threshold)) if head.threshold else 0.0
        return torch.cat([torch.full_like(logits, tie, dtype=torch.float32), logits.float()], 1)
    if channels != head.num_classes:
        name = type(head).__name__
        raise InputError(
            f"{name} does not return one logit map for each class. Register a hook that does, "
            f"with @mmseg_volumetric.models.class_logits.register({name})."
        )
    return logits.float()


def _deepest_input(head: Any, features: Sequence[Tensor]) -> Tensor:
    chosen = getattr(head, "in_index", -1)
    indices = [chosen] if isinstance(chosen, int) else chosen
    # A transformer may pair each map with its class token.
    return next(tensors_in(features[max(index % len(features) for index in indices)]))
