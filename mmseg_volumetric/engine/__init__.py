"""Registered metrics, hooks and loops."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
from mmseg_volumetric.engine.checkpoint_hook import AtomicCheckpointHook
from mmseg_volumetric.engine.estimation_hook import SizeEstimationHook
from mmseg_volumetric.engine.setup_hook import SetupHook
from mmseg_volumetric.engine.size_metric import SizeErrorMetric
from mmseg_volumetric.engine.train_loop import ResumableTrainLoop

__all__ = [
    "AtomicCheckpointHook",
    "ResumableTrainLoop",
    "SetupHook",
    "SizeErrorMetric",
    "SizeEstimationHook",
]
