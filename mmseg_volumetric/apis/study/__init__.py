"""The study: a grid of hosts, losses, sizes, noise and seeds."""

from mmseg_volumetric.apis.study.running import study

__all__ = ["study"]
