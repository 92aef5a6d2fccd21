"""A few generated plots, and one run fitted to them."""

import numpy as np
import pytest
from PIL import Image

from mmseg_volumetric.images import write_mask
from mmseg_volumetric.sizes import table_from_counts, write_table

CLASSES = "soil", "grass", "water"
COLOURS = np.array([[140, 100, 60], [60, 150, 50], [50, 90, 190]])


def write_plots(root, count, seed):
    rng, counts = np.random.default_rng(seed), {}
    (root / "images").mkdir(parents=True)
    for number in range(count):
        mask = np.zeros((42, 56), np.uint8)
        mask[: rng.integers(4, 38)] = 1
        mask[:, : rng.integers(0, 30)] = 2
        mask = mask.T if number % 4 == 0 else mask
        image = rng.normal(COLOURS[mask], 8).clip(0, 255).astype(np.uint8)
        Image.fromarray(image).save(root / f"images/{number}.png")
        write_mask(root / f"truth/{number}.png", mask)
        counts[f"{number}.png"] = np.bincount(mask.ravel(), minlength=3)
    write_table(table_from_counts(list(counts), CLASSES, list(counts.values())), root / "sizes.csv")
    return root


@pytest.fixture(scope="session")
def plots(tmp_path_factory):
    return write_plots(tmp_path_factory.mktemp("plots"), 20, 0)


@pytest.fixture(scope="session")
def new_plots(tmp_path_factory):
    return write_plots(tmp_path_factory.mktemp("new_plots"), 4, 1)


@pytest.fixture(scope="session")
def quick():
    """Arguments for a short fit of the colour model."""
    return dict(model="colour", cfg_options={"steps": dict(trial=30, final=30)})


@pytest.fixture(scope="session")
def run(plots, quick, tmp_path_factory):
    from mmseg_volumetric import fit

    return fit(plots / "sizes.csv", plots / "images", tmp_path_factory.mktemp("run"), **quick)


@pytest.fixture(autouse=True, scope="session")
def skip_describing_the_machine():
    from mmengine.runner import runner

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "collect_env", dict)
        yield
