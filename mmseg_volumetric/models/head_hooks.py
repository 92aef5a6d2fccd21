"""How to get class logits out of each kind of head."""

from collections.abc import Sequence
from functools import singledispatch

from torch import Tensor, nn

from mmseg_volumetric.errors import InputError


@singledispatch
def class_logits(head: nn.Module, features: Sequence[Tensor]) -> Tensor:
    """Run `head` and return its logits as (batch, classes, height, width).

    Add a hook for another kind of head with `@class_logits.register(MyHead)`.
    """
    logits = head.forward(features)
    if not isinstance(logits, Tensor) or logits.shape[1] != head.num_classes:
        name = type(head).__name__
        raise InputError(
            f"{name} does not return one logit map for each class. Register a hook that does, "
            f"with @mmseg_volumetric.models.class_logits.register({name})."
        )
    return logits
