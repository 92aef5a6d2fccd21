"""Gathering what the report shows."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.apis.report import charts
from mmseg_volumetric.apis.scoring import LabelledImages
from mmseg_volumetric.files import write_text
from mmseg_volumetric.images import palette, preview
from mmseg_volumetric.runs.doubt import suspects
from mmseg_volumetric.runs.folder import REPORT, Run
from mmseg_volumetric.runs.score import Score

EXAMPLES, SUSPECTS, PICTURED_SUSPECTS = 8, 15, 4
PICTURE_SIDE = 420


def write_report(
    run: Run, predictor: Predictor, data: LabelledImages, test: Score | None = None
) -> None:
    """Write report.html for a run that trained on `data`, with a `test` score if there is one."""
    table, shares = run.sizes()
    doubtful = suspects(table, shares)[:SUSPECTS]
    rows = {name: row for row, name in enumerate(data.table.images)}

    def pictures(names: Sequence[str]) -> list[dict]:
        return [
            dict(name=name, sources=_pictures(data.paths[rows[name]], predictor))
            for name in dict.fromkeys(names)
            if name in rows
        ]

    evenly = np.linspace(0, len(rows) - 1, EXAMPLES, dtype=int)
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("report.html").render(
        run=run,
        test=test,
        colours=[f"#{bytes(colour).hex()}" for colour in palette(len(run.classes))],
        examples=pictures([data.table.images[row] for row in evenly]),
        suspects=doubtful,
        suspect_pictures=pictures([suspect.image for suspect in doubtful[:PICTURED_SUSPECTS]]),
        scatters=[charts.scatter(table, shares, column) for column in range(len(run.classes))],
        ticks=charts.TICKS,
        curves={stage: charts.curve(losses) for stage, losses in run.losses.items()},
    )
    write_text(run.folder / REPORT, page)


def _pictures(path: Path, predictor: Predictor) -> list[str]:
    masks = None, predictor(path)
    return [_address(preview(path, mask, PICTURE_SIDE, predictor.value_range)) for mask in masks]


def _address(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
