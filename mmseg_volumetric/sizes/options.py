"""The options that decide how a size table is read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes.lists import class_names
from mmseg_volumetric.sizes.scales import get_scale

UNITS = ("percent", "fraction")
EMPTY_MEANINGS = ("absent", "unknown")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader, which stops where two readings are plausible.

    Attributes:
        classes: Class names in channel order, or the file that lists them. Once built, it is
            a tuple of names. Other columns are ignored.
        scale: The scale whose codes the cells hold: a name, or edges in percent.
        unit: What bare numbers are: "percent" or "fraction".
        empty: What empty cells mean: "absent" or "unknown".
        background: The class that takes what the others leave, or "none".
        normalise: Scale rows that pass 100% down to it, as layered cover needs.
        sheet: The name of the workbook's sheet.
        image_column: The heading of the column that names the images.
        encoding: The encoding of a text file that is neither Unicode nor Western European.
    """

    classes: Sequence[str] | StrPath | None = None
    scale: str | Sequence[float] | None = None
    unit: str | None = None
    empty: str | None = None
    background: str | None = None
    normalise: bool = False
    sheet: str | None = None
    image_column: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("unit", UNITS), ("empty", EMPTY_MEANINGS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"{name} must be {' or '.join(allowed)}, not '{value}'.")
        if self.scale is not None and get_scale(self.scale).codes and self.unit:
            raise InputError("Pass --scale for codes or --unit for sizes, not both.")
        if self.classes is not None:
            object.__setattr__(self, "classes", class_names(self.classes, self.encoding))

    @property
    def class_names(self) -> tuple[str, ...]:
        """The given classes; empty if the table decides."""
        return self.classes if isinstance(self.classes, tuple) else ()

    @classmethod
    def from_dict(cls, config: "Mapping[str, Any] | ReadOptions | None") -> "ReadOptions":
        """Build the options from a config's plain dict."""
        if isinstance(config, ReadOptions):
            return config
        known = [field.name for field in fields(cls)]
        if unknown := [key for key in config or {} if key not in known]:
            raise InputError(f"'{unknown[0]}' is not a table option. Known: {', '.join(known)}.")
        return cls(**config or {})

    def to_dict(self) -> dict[str, Any]:
        """Return the options that were set, as plain data for a config or JSON."""
        return {name: value for name, value in asdict(self).items() if value}
