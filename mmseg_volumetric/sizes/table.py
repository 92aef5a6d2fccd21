"""The size table: one interval for each image and class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Rounded sizes such as 33, 33, 33 miss 100% by a little without being wrong.
SUM_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class SizeTable:
    """Shares of the image, from 0 to 1, in arrays of shape (images, classes).

    Attributes:
        images: Image names as the table gives them.
        classes: Class names in channel order.
        lower: Lower bounds.
        upper: Upper bounds. A class is absent where this is 0.
        target: Point estimates (the midpoint of a range); NaN where the cell gives none.
        present: True where the class is known to be in the image.
        source: The file that was read, if any.
        rows: Each image's row in that file, counted from 1 as a spreadsheet does.
        unlabelled: Images that the file lists with no size yet.
        notes: How the file was read (unit, remainder and so on), one line each.
        cautions: Doubts that arose while the table was read or made.
    """

    images: tuple[str, ...]
    classes: tuple[str, ...]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    target: NDArray[np.float64]
    present: NDArray[np.bool_]
    source: Path | None = None
    rows: tuple[int, ...] = ()
    unlabelled: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.images)

    @property
    def infeasible(self) -> NDArray[np.bool_]:
        """The rows whose sizes cannot add up to the whole image. They still train."""
        margin = SUM_TOLERANCE + 1e-9
        return (self.lower.sum(1) > 1 + margin) | (self.upper.sum(1) < 1 - margin)

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.cautions)
        if (bad := np.flatnonzero(self.infeasible)).size:
            shown = ", ".join(
                self.images[i] + (f" (row {self.rows[i]})" if self.rows else "") for i in bad[:3]
            )
            warnings.append(
                f"In {bad.size} of {len(self)} rows the sizes cannot add up to 100%, "
                f"such as {shown}. They still train."
            )
            if (self.upper[bad].sum(1) < 1).mean() > 0.5 and bad.size * 10 > len(self):
                warnings[-1] += " If what they leave is a class, name it with --background."
        if never := [
            c for c, seen in zip(self.classes, self.upper.sum(0), strict=True) if not seen
        ]:
            warnings.append(f"Absent from every image, so never learned: {', '.join(never)}.")
        return warnings

    def select(self, rows: Sequence[int] | NDArray[Any] | slice) -> "SizeTable":
        """Return the table of some rows, given as positions, a slice or a boolean mask."""
        keep = np.arange(len(self))[rows if isinstance(rows, slice) else list(rows)]
        return replace(
            self,
            images=tuple(self.images[i] for i in keep),
            lower=self.lower[keep],
            upper=self.upper[keep],
            target=self.target[keep],
            present=self.present[keep],
            rows=tuple(self.rows[i] for i in keep) if self.rows else (),
        )

    def describe(self) -> str:
        """Say how the table was read, with its warnings. Every command prints this."""
        origin = f"{self.source}: " if self.source else ""
        lines = [
            f"{origin}{len(self)} images, {len(self.classes)} classes",
            f"Classes: {', '.join(self.classes)}",
            *self.notes,
        ]
        if self.unlabelled:
            lines.append(f"Not labelled yet, so skipped: {len(self.unlabelled)}")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def to_dict(self) -> dict[str, Any]:
        """Return the table as plain data for JSON, with None where there is no target."""
        targets = self.target.tolist()
        return {
            "classes": list(self.classes),
            "images": list(self.images),
            "lower": self.lower.tolist(),
            "upper": self.upper.tolist(),
            "target": [[None if value != value else value for value in row] for row in targets],
            "present": self.present.tolist(),
            "unlabelled": list(self.unlabelled),
            "notes": list(self.notes),
            "warnings": self.warnings,
        }
