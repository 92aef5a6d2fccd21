"""`demo`: the whole product on generated scenes."""

from mmseg_volumetric.apis.demo.running import demo

__all__ = ["demo"]
