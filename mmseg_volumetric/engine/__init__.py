"""Registered metrics and hooks."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
from mmseg_volumetric.engine.setup_hook import SetupHook
from mmseg_volumetric.engine.size_metric import SizeErrorMetric

__all__ = [
    "SetupHook",
    "SizeErrorMetric",
]
