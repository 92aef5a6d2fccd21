"""The published methods, one subpackage each, and what they share."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
from mmseg_volumetric.methods import (
    bes,
    box_to_tag,
    pseudo_masks,
    sc_cam,
    single_stage,
    ssnet,
    stages,
)

__all__ = ["bes", "box_to_tag", "pseudo_masks", "sc_cam", "single_stage", "ssnet", "stages"]
