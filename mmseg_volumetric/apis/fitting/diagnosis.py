"""Reasons to distrust a fitted model, in plain words, each with the labels that would help."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from mmseg_volumetric.apis.scoring import LabelledImages
from mmseg_volumetric.runs.score import Score

LEAST_EXAMPLES = 3
# A class is steady if this part of the rows gives it one and the same label.
STEADY = 0.9
TWIN_CORRELATION = 0.97
# A class misses when its distance outside the stated ranges is this part of its cover.
FITTED_MISS, HELD_BACK_MISS = 0.3, 0.5
# In percent. Below it, the few held-back rows hold too little of a class to judge it.
LEAST_HELD_BACK_COVER = 0.2
MASK_ADVICE = "draw masks for a few images (--masks)"
MENDED = (
    "Many sizes in the table are far from what the model sees, so it trained on its own estimates "
    "in their place. Check the entries that `audit` lists first, and fit again."
)


def table_findings(data: LabelledImages) -> list[str]:
    """What the labels cannot teach, whatever the model."""
    table = data.table
    names = np.array(table.classes)
    findings = []
    if rare := list(names[table.present.sum(0) < LEAST_EXAMPLES]):
        findings.append(
            f"Fewer than {LEAST_EXAMPLES} images hold {_join(rare)}. Label more images that do."
        )
    unmasked = table.present.any(0) & ~table.present[list(data.masks)].any(0)
    sized = (table.target > 0).any(0)
    if tagged := list(names[unmasked & ~sized]):
        findings.append(
            f"The table gives no size for {_join(tagged)}, so the masks will be too large or too "
            "small. Add rough sizes."
        )
    sizes = np.nan_to_num(table.target)
    steady = (sizes == np.median(sizes, 0)).mean(0) >= STEADY
    steady &= np.median(sizes, 0) > 0
    # One steady class is still known, as whatever the others leave.
    if len(alike := list(names[unmasked & sized & steady])) > 1:
        findings.append(
            f"The table cannot tell {_join(alike)} apart: each has the same size in nearly every "
            f"image. Use finer sizes, add images in which they differ, or {MASK_ADVICE}."
        )
    varied = np.flatnonzero(unmasked & sized & ~steady)
    deviations = (sizes - sizes.mean(0)).T
    deviations /= np.linalg.norm(deviations, axis=1, keepdims=True) + 1e-12
    for pair in map(list, combinations(varied, 2)):
        if np.dot(*deviations[pair]) > TWIN_CORRELATION:
            findings.append(
                f"The table cannot tell {_join(names[pair])} apart: they grow "
                f"and shrink together. Add images with one but not the other, or {MASK_ADVICE}."
            )
    return findings


def model_findings(fitted: Score, held_back: Score) -> list[str]:
    """Where the predicted masks do not have the stated sizes."""
    findings = []
    if missed := _misses(fitted, FITTED_MISS):
        findings.append(
            f"The fitted masks do not reproduce the stated sizes of {_join(missed)}. Look for "
            f"wrong entries with `audit`, raise --resolution for thin things, or {MASK_ADVICE}."
        )
    unseen = _misses(held_back, HELD_BACK_MISS, LEAST_HELD_BACK_COVER)
    if unseen := [name for name in unseen if name not in missed]:
        findings.append(
            f"On rows held back from training, the sizes of {_join(unseen)} were far off. Label "
            "more images that hold them, large and small and in varied surroundings."
        )
    return findings


def _misses(score: Score, limit: float, least_cover: float = 0) -> list[str]:
    def misses(stated: float, predicted: float, outside: float) -> bool:
        # A range that starts at 0 is met by predicting nothing, which is a miss all the same.
        cover = max(stated, predicted)
        return cover > least_cover and (outside > limit * cover or predicted < stated / 10)

    return [
        name
        for name, figures in score.classes.items()
        if misses(*(figures[key] or 0 for key in ("stated", "predicted", "outside")))
    ]


def _join(names: Iterable[str]) -> str:
    *others, last = (f"'{name}'" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
