"""The files of a finished run. They refer to each other by name only, so the folder can move."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, write_text
from mmseg_volumetric.runs.score import Score
from mmseg_volumetric.sizes import SizeTable, read_table, table_from_shares, write_table

FORMAT = 1
RECORD, CONFIG, CHECKPOINT, REPORT = "run.json", "config.py", "model.pth", "report.html"
STATED, PREDICTED = "stated.csv", "predicted.csv"
# What an unfinished run needs to go on. It is deleted at the end.
WORK = ".work"


@dataclass(frozen=True)
class Run:
    """What `fit` made and found.

    Attributes:
        folder: Where the run is now.
        model: The candidate that won: "colour" or "dinov2".
        value_range: The values that become 0 and 255 in images of more than 8 bits.
        trials: Each candidate's score on the rows that its trial did not see.
        fitted: The final model's score on its own training rows.
        findings: Reasons to distrust the model, each with what would help.
        losses: The loss at each step, for each stage of training.
        digests: The SHA-256 of each training image, by which `evaluate` knows them again.
    """

    folder: Path
    classes: list[str]
    model: str
    value_range: list[float] | None
    trials: dict[str, Score]
    fitted: Score
    findings: list[str]
    losses: dict[str, list[float]]
    digests: list[str]

    @classmethod
    def open(cls, folder: StrPath) -> "Run":
        path = Path(folder, RECORD)
        if not path.is_file():
            unfinished = Path(folder, WORK).is_dir()
            cause = "is unfinished: repeat its `fit` command" if unfinished else f"has no {RECORD}"
            raise InputError(f"{folder} is not a finished run of `fit`. It {cause}.")
        try:
            record = json.loads(path.read_bytes())
            if (version := record.pop("format")) != FORMAT:
                raise ValueError(f"it has format {version}, which needs a newer mmseg-volumetric")
            record["trials"] = {name: Score(**trial) for name, trial in record["trials"].items()}
            return cls(Path(folder), **record | {"fitted": Score(**record["fitted"])})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} cannot be read: {error}.") from None

    @property
    def held_back(self) -> Score:
        return self.trials[self.model]

    def sizes(self) -> tuple[SizeTable, NDArray[np.float64]]:
        """The training table, and the shares that the model gives its images."""
        stated, predicted = (read_table(self.folder / name) for name in (STATED, PREDICTED))
        if (stated.images, stated.classes) != (predicted.images, predicted.classes):
            raise InputError(f"{stated.source} and {predicted.source} have different rows.")
        return stated, predicted.target

    def write_sizes(self, table: SizeTable, shares: NDArray) -> None:
        """Begin to replace the folder's files. It is no finished run until `finish`."""
        (self.folder / RECORD).unlink(missing_ok=True)
        write_table(table, self.folder / STATED, overwrite=True)
        predicted = table_from_shares(table.images, table.classes, shares)
        write_table(predicted, self.folder / PREDICTED, overwrite=True)

    def finish(self) -> None:
        record = {"format": FORMAT} | asdict(self)
        del record["folder"]
        write_text(self.folder / RECORD, json.dumps(record))
