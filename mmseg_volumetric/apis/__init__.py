"""Each command as a Python function."""

import mmseg_volumetric.compat  # noqa: F401  (MMSeg does not import without it)
