"""Generated ground plots, seen from above."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

CLASSES = SOIL, GRASS, WATER, STONE, FLOWER = "soil", "grass", "water", "stone", "flower"
# Each class's mean colour, and the strength and size in pixels of its grain.
LOOKS = {
    SOIL: ((128, 98, 66), 12, 3),
    GRASS: ((84, 128, 58), 20, 2),
    WATER: ((66, 104, 136), 6, 14),
    STONE: ((148, 146, 140), 11, 6),
    FLOWER: ((226, 196, 72), 12, 2),
}
HEIGHT, WIDTH = 192, 256


def scene(rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """An RGB image and its mask. Layout, colours and light differ from plot to plot."""
    mask = _layout(rng)
    image = np.zeros((HEIGHT, WIDTH, 3))
    for index, name in enumerate(CLASSES):
        colour, strength, grain = LOOKS[name]
        surface = rng.normal(colour, 6) + strength * _noise(rng, grain)[..., None]
        image[mask == index] = surface[mask == index]
    light = rng.uniform(0.85, 1.15) + 0.07 * _noise(rng, 90)[..., None]
    return rng.normal(image * light, 5).clip(0, 255).astype(np.uint8), mask


def _layout(rng: np.random.Generator) -> NDArray[np.uint8]:
    def patches(size: int, threshold: float) -> NDArray[np.bool_]:
        return _noise(rng, size) + 0.15 * _noise(rng, size // 6) > threshold

    ground = np.zeros((HEIGHT, WIDTH), np.uint8)
    ground[patches(48, rng.uniform(-1, 1))] = CLASSES.index(GRASS)
    if rng.random() < 0.6:
        ground[patches(90, rng.uniform(0.3, 1.3))] = CLASSES.index(WATER)
    canvas = Image.fromarray(ground)
    pen = ImageDraw.Draw(canvas)
    for name, most, radii in ((STONE, 8, (7, 22)), (FLOWER, 24, (2, 6))):
        for _ in range(rng.integers(most) * (rng.random() < 0.8)):
            centre = rng.uniform(0, (WIDTH, HEIGHT))
            angles = np.arange(9) * 2 * np.pi / 9
            reach = rng.uniform(*radii) * rng.uniform(0.75, 1.2, (9, 1))
            outline = centre + reach * np.stack([np.cos(angles), np.sin(angles)], 1)
            pen.polygon(outline.ravel().tolist(), fill=CLASSES.index(name))
    return np.array(canvas)


def _noise(rng: np.random.Generator, size: int) -> NDArray[np.float32]:
    """Smooth noise of about unit deviation, whose bumps are `size` pixels wide."""
    coarse = rng.standard_normal((HEIGHT // size + 2, WIDTH // size + 2), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
