"""How well a model's masks meet their labels."""

from dataclasses import dataclass, field

from prettytable import PrettyTable

COLUMNS = {
    "iou": "IoU %",
    "stated": "Stated cover %",
    "predicted": "Predicted cover %",
    "cover_error": "Cover error, points",
    "outside": "Outside the range, points",
}


@dataclass(frozen=True)
class Score:
    """Figures in percent, for a number of `images`, of which `masks` had a mask.

    Attributes:
        miou: The mean IoU over classes, or None without masks.
        size_error: The mean of the classes' relative size errors, as in `SizeErrorMetric`.
        classes: For each class its `iou`, its mean `stated` and `predicted` cover, the mean
            distance between the two (`cover_error`) and the part of that which is `outside` the
            stated range. A figure is None where no label gives it.
        notes: What a reader must know about the images that were scored.
    """

    images: int
    masks: int
    miou: float | None
    size_error: float | None
    classes: dict[str, dict[str, float | None]]
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, str]:
        return {key: title for key, title in COLUMNS.items() if key != "iou" or self.masks}

    def describe(self) -> str:
        table = PrettyTable(["Class", *self.columns.values()], align="r")
        for name, figures in self.classes.items():
            cells = (figures[key] for key in self.columns)
            table.add_row([name, *("-" if cell is None else f"{cell:.1f}" for cell in cells)])
        miou = "" if self.miou is None else f", mIoU {self.miou:.1f}"
        return "\n".join([*self.notes, str(table), f"{self.images} images{miou}"])
