"""How to get class logits out of each kind of head."""

from mmseg_volumetric.models.head_hooks import cascades, queries, several_outputs
from mmseg_volumetric.models.head_hooks.base import HeadOutput, class_logits, class_map, run_head

__all__ = [
    "HeadOutput",
    "cascades",
    "class_logits",
    "class_map",
    "queries",
    "run_head",
    "several_outputs",
]
