"""Generating the demo's data, fitting it and showing the result."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw

from mmseg_volumetric.apis.demo.scenes import CLASSES, HEIGHT, LOOKS, WIDTH, scene
from mmseg_volumetric.apis.fitting import fit
from mmseg_volumetric.apis.fitting.workspace import check_output
from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.apis.report import write_report
from mmseg_volumetric.apis.scoring import LabelledImages, score
from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.files import StrPath, atomic_path, write_text
from mmseg_volumetric.images import write_mask
from mmseg_volumetric.images.scores import count_values
from mmseg_volumetric.runs.score import Score
from mmseg_volumetric.sizes import table_from_counts, write_table

DATA, PICTURE = "data", "demo.png"
TRAINING_IMAGES, TEST_IMAGES, SHOWN = 80, 20, 4


def demo(output: StrPath = "runs/demo", *, seed: int = 0, overwrite: bool = False) -> Score:
    """Fit generated plots from their size table alone, and return the score on unseen ones.

    `output` becomes a run folder, with the generated files in data/ and a picture, demo.png.
    """
    output = Path(output)
    check_output(output, overwrite)
    with TemporaryDirectory() as scratch:
        data = Path(scratch)
        _generate(data, np.random.default_rng(seed))
        sizes, images = data / "sizes.csv", data / "images"
        run = fit(sizes, images, output, seed=seed, model="colour", overwrite=overwrite)
        training = LabelledImages.of(VolumetricDataset(images, sizes))
        test = LabelledImages.of(
            VolumetricDataset(data / "test_images", masks=data / "test_masks", classes=CLASSES)
        )
        predictor = Predictor.load(run)
        result, _ = score(predictor, test, range(TEST_IMAGES), "Scoring")
        write_report(run, predictor, training, result)
        _draw(predictor, test, output / PICTURE)
        shutil.copytree(data, output / DATA, dirs_exist_ok=True)
    return result


def _generate(folder: Path, rng: np.random.Generator) -> None:
    """The training masks are never written: all that is left of them is their graded sizes."""
    counts = {}
    for number in range(TRAINING_IMAGES + TEST_IMAGES):
        name, (image, mask) = f"plot_{number:03}.png", scene(rng)
        if number < TRAINING_IMAGES:
            counts[name] = count_values(mask, len(CLASSES))
        else:
            write_mask(folder / "test_masks" / name, mask)
        with atomic_path(folder / ("images" if name in counts else "test_images") / name) as draft:
            Image.fromarray(image).save(draft)
    table = table_from_counts(list(counts), CLASSES, list(counts.values()), "graded")
    write_table(table, folder / "sizes.csv")
    write_text(folder / "classes.txt", "".join(f"{name}\n" for name in CLASSES))


def _draw(predictor: Predictor, test: LabelledImages, path: Path) -> None:
    titles, gap, margin = ("image", "prediction", "truth"), 4, 100
    colours = np.array([LOOKS[name][0] for name in CLASSES], np.uint8)
    size = margin + SHOWN * (WIDTH + gap), len(titles) * (HEIGHT + gap)
    picture = Image.new("RGB", size, "white")
    for column, image in enumerate(test.paths[:SHOWN]):
        masks = predictor(image), test.mask(column)
        panels = [Image.open(image), *(Image.fromarray(colours[mask]) for mask in masks)]
        for row, panel in enumerate(panels):
            picture.paste(panel, (margin + column * (WIDTH + gap), row * (HEIGHT + gap)))
    for row, title in enumerate(titles):
        place = margin - 8, row * (HEIGHT + gap) + HEIGHT // 2
        ImageDraw.Draw(picture).text(place, title, "black", anchor="rm", font_size=17)
    with atomic_path(path) as draft:
        picture.save(draft)
