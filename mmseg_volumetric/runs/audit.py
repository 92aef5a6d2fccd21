"""Finding the table entries that a fitted model disbelieves."""

from mmseg_volumetric.files import StrPath, atomic_path, refuse_overwrite
from mmseg_volumetric.runs.doubt import Suspect, suspects
from mmseg_volumetric.runs.folder import Run
from mmseg_volumetric.sizes.text import escape
from mmseg_volumetric.sizes.writer import write_records


def audit(run: StrPath, output: StrPath | None = None, *, overwrite: bool = False) -> list[Suspect]:
    """Rank the entries of the run's table, most doubtful first, and write them as a CSV file."""
    found = suspects(*Run.open(run).sizes())
    if output is not None:
        refuse_overwrite(output, overwrite)
        records = [["image", "class", "stated", "predicted", "doubt"]]
        records += [
            [escape(image), escape(name), stated, f"{predicted:.1%}", f"{doubt:.2f}"]
            for image, name, stated, predicted, doubt in found
        ]
        with atomic_path(output) as draft:
            write_records(records, draft, ",")
    return found
