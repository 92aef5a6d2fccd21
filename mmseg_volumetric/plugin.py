"""Registers every component with MMSeg.

In a config: `custom_imports = dict(imports=["mmseg_volumetric.plugin"])`.
"""

from mmseg_volumetric import compat, datasets, engine, methods, models

__all__ = ["compat", "datasets", "engine", "methods", "models"]
