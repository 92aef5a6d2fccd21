"""Hooks for stock heads that return more than one class map, or something else."""

from collections.abc import Sequence

from mmseg.models import DAHead, DDRHead, EncHead, IterativeDecodeHead, PIDHead, STDCHead
from torch import Tensor

from mmseg_volumetric.models.head_hooks.base import HeadOutput, class_logits


@class_logits.register(DAHead)
def _danet(head: DAHead, features: Sequence[Tensor]) -> HeadOutput:
    fused, position, channel = raw = head(features)
    return HeadOutput(fused, raw, side=dict(pam=position, cam=channel))


@class_logits.register(EncHead)
def _encnet(head: EncHead, features: Sequence[Tensor]) -> Tensor | HeadOutput:
    raw = head(features)
    return HeadOutput(raw[0], raw, presence=raw[1]) if head.use_se_loss else raw


@class_logits.register(PIDHead)
def _pidnet(head: PIDHead, features: Sequence[Tensor]) -> HeadOutput:
    detail, fused, _boundaries = raw = head(features)
    return HeadOutput(fused, raw, side=dict(p=detail), features=features[1])


@class_logits.register(DDRHead)
def _ddrnet(head: DDRHead, features: Sequence[Tensor]) -> HeadOutput:
    context, spatial = raw = head(features)
    return HeadOutput(context, raw, side=dict(spatial=spatial))


@class_logits.register(IterativeDecodeHead)
def _knet(head: IterativeDecodeHead, features: Sequence[Tensor]) -> HeadOutput:
    *earlier, last = raw = head(features)
    return HeadOutput(last, raw, side={f"s{stage}": maps for stage, maps in enumerate(earlier)})


@class_logits.register(STDCHead)
def _stdc(head: STDCHead, features: Sequence[Tensor]) -> HeadOutput:
    """It predicts boundaries, which only masks can teach."""
    return HeadOutput(None, head(features))
