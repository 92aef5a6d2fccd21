"""Scoring a fitted run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.apis.scoring import LabelledImages, score
from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, file_digest
from mmseg_volumetric.runs.folder import Run
from mmseg_volumetric.runs.score import Score
from mmseg_volumetric.sizes import ReadOptions


def evaluate(
    run: StrPath,
    images: StrPath | None = None,
    *,
    masks: StrPath | None = None,
    sizes: StrPath | None = None,
    ids: StrPath | None = None,
    table_options: ReadOptions | None = None,
    mask_options: Mapping[str, Any] | None = None,
    cache: StrPath | None = None,
) -> Score:
    """Score a run on `images`, against `masks` or the table `sizes`.

    Against a table, the images that the run trained on are left out. If that leaves none, or no
    images are given, the result is the score on the rows that `fit` held back.

    Args:
        ids: A file that lists the images to score.
        cache: A folder that keeps the backbone's features, as for `fit`.
    """
    opened = Run.open(run)
    note = f"These are the {opened.held_back.images} rows that fit held back from its trial."
    if images is None:
        if masks or sizes or ids:
            raise InputError("Say where the images are, with --images.")
        return replace(opened.held_back, notes=[note])
    options = (table_options or ReadOptions()).to_dict()
    if list(options.pop("classes", None) or opened.classes) != opened.classes:
        raise InputError(f"--classes differs from the run's: {', '.join(opened.classes)}.")
    data = LabelledImages.of(
        VolumetricDataset(
            images, sizes, masks, ids, opened.classes, options, mask_options, test_mode=True
        )
    )
    trained = set(opened.digests)
    unseen = [row for row, path in enumerate(data.paths) if file_digest(path) not in trained]
    if not (masks or unseen):
        return replace(opened.held_back, notes=[f"The run trained on all these images. {note}"])
    rows = range(len(data.paths)) if masks else unseen
    result, _ = score(Predictor.load(opened, cache), data, rows, "Scoring")
    if seen := len(data.paths) - len(unseen):
        fate = "scored too, which flatters it" if masks else "left out"
        result.notes.append(f"The run trained on {seen} of the images. They are {fate}.")
    return result
