"""The size tables of a study, simulated from the training masks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmseg_volumetric.apis.study.grid import MOMENTA, NO_NOISE, Run
from mmseg_volumetric.datasets import VolumetricVOCDataset
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.sizes import SizeTable, simulate, write_table

# VOC 2012 + SBD has 1,464 finely labelled images among its 10,582.
EXACT_EVERY = 7


def table_for(run: Run, root: Path, folder: Path) -> Path:
    """The run's table in `folder`, made if it is missing, for the VOC data at `root`."""
    kind = "tags" if run.sizes in MOMENTA and run.sizes != "semi" else run.sizes
    noise = None if run.noise == NO_NOISE else run.noise
    path = folder / (f"{kind}-{noise}-{run.seed}.csv" if noise else f"{kind}.csv").replace(":", "_")
    if path.exists():
        return path
    if kind == "semi":
        tags, exact = (_simulate(root, scale, None, 0) for scale in ("tags", "exact"))
        chosen = (np.arange(len(tags)) % EXACT_EVERY == 0)[:, None]
        fields = {
            field: np.where(chosen, getattr(exact, field), getattr(tags, field))
            for field in SizeLabels._fields
        }
        table = replace(tags, **fields)  # type: ignore[arg-type]
    else:
        table = _simulate(root, kind, noise, run.seed)
    write_table(table, path, overwrite=True)  # Another process may just have written the same.
    return path


def _simulate(root: Path, scale: str, noise: str | None, seed: int) -> SizeTable:
    split = VolumetricVOCDataset(root, masks="SegmentationClass", lazy_init=True)
    return simulate(
        split.true_masks, split.classes, names=split.ids, scale=scale, noise=noise, seed=seed
    )
