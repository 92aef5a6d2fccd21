"""The class that lies outside all boxes."""

from collections.abc import Sequence

from mmseg_volumetric.sizes.text import fold


def with_background(classes: Sequence[str], name: str) -> tuple[tuple[str, ...], int]:
    """Return the classes, with `name` put first unless they hold it, and its index."""
    keys = [fold(other) for other in (*classes, name)]
    index = keys.index(keys[-1])
    return (tuple(classes), index) if index < len(classes) else ((name, *classes), 0)
