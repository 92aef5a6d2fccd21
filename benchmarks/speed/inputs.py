"""Generated inputs. Each function writes `count` images' worth into the current folder."""

import json
from pathlib import Path

import numpy as np
import openpyxl
from lxml import etree
from lxml.builder import E
from PIL import Image, ImageDraw

from mmseg_volumetric.apis.demo import scenes
from mmseg_volumetric.images import write_mask
from mmseg_volumetric.sizes import table_from_counts, table_from_shares, write_table

CLASSES = ["background", *(f"class{index}" for index in range(1, 21))]
WIDTH, HEIGHT = 640, 480
SEED, ANSWERS = 7, 5


def names(count):
    return [f"{index:07}.jpg" for index in range(count)]


def shares(count, objects):
    rng = np.random.default_rng(SEED)
    weights = rng.exponential(size=(count, len(CLASSES)))
    weights[:, 1:] *= rng.random((count, len(CLASSES) - 1)).argsort(1) < objects
    return weights / weights.sum(1, keepdims=True)


def graded_table(count):
    write_table(table_from_shares(names(count), CLASSES, shares(count, 2), "graded"), "sizes.csv")


def exact_table(count):
    """Nearly every cell is distinct."""
    write_table(table_from_shares(names(count), CLASSES, shares(count, 20)), "sizes.csv")


def long_table(count):
    sizes, images = shares(count, 2), names(count)
    rows = [f"{images[i]},{CLASSES[c]},{sizes[i, c]:.1%}\n" for i, c in np.argwhere(sizes > 1e-3)]
    Path("sizes.csv").write_text("".join(["image,class,size\n", *rows]))


def workbook(count):
    book = openpyxl.Workbook()
    book.active.append(["image", *CLASSES])
    for name, row in zip(names(count), (100 * shares(count, 2)).round(1).tolist(), strict=True):
        book.active.append([name, *row])
    book.save("sizes.xlsx")


def table_and_images(count):
    graded_table(count)
    Path("images").mkdir()
    Image.new("RGB", (WIDTH, HEIGHT)).save("image.jpg")
    for name in names(count):
        Path("images", name).hardlink_to("image.jpg")


def _objects(count, most):
    """For each image, its objects as a class index and an outline of 24 points."""
    rng, angles = np.random.default_rng(SEED), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])

    def outline():
        reach = rng.uniform(8, 110) * rng.uniform(0.7, 1, (24, 1))
        return (rng.uniform(112, (WIDTH - 112, HEIGHT - 112)) + reach * circle).round(2)

    for name in names(count):
        yield name, [(int(rng.integers(1, 21)), outline()) for _ in range(rng.integers(most) + 1)]


def masks(count):
    for name, objects in _objects(count, 5):
        mask = Image.new("L", (WIDTH, HEIGHT))
        for label, points in objects:
            ImageDraw.Draw(mask).polygon(points.ravel().tolist(), label, 255, 3)
        write_mask(Path("masks", name).with_suffix(".png"), np.asarray(mask))
    Path("classes.txt").write_text("\n".join(CLASSES))


def voc(count):
    Path("voc").mkdir()
    for name, objects in _objects(count, 5):
        root = E.annotation(E.filename(name), E.size(E.width(f"{WIDTH}"), E.height(f"{HEIGHT}")))
        for label, points in objects:
            edges = map("{:.0f}".format, [*points.min(0), *points.max(0)])
            box = E.bndbox(*map(E, ("xmin", "ymin", "xmax", "ymax"), edges))
            root.append(E.object(E.name(CLASSES[label]), E.difficult("0"), box))
        Path("voc", name).with_suffix(".xml").write_bytes(etree.tostring(root, pretty_print=True))


def coco(count):
    images, found = [], []
    for index, (name, objects) in enumerate(_objects(count, 13)):
        images.append(dict(id=index, file_name=name, width=WIDTH, height=HEIGHT))
        for label, points in objects:
            box = [*points.min(0), *np.ptp(points, 0).round(2)]
            ids = dict(id=len(found), image_id=index, category_id=label)
            found.append(dict(ids, bbox=box, segmentation=[points.ravel().tolist()], iscrowd=0))
    categories = [dict(id=index, name=name) for index, name in enumerate(CLASSES)][1:]
    document = dict(images=images, categories=categories, annotations=found)
    Path("coco.json").write_text(json.dumps(document))


def _stated(count):
    for name, row in zip(names(count), shares(count, 2), strict=True):
        yield name, [(CLASSES[c], f"{row[c]:.1%}") for c in np.flatnonzero(row)[1:]]


def cvat(count):
    root = E.annotations()
    for name, sizes in _stated(count):
        tags = (E.tag(E.attribute(size, name="size"), label=label) for label, size in sizes)
        root.append(E.image(*tags, name=name, width=f"{WIDTH}", height=f"{HEIGHT}"))
    Path("cvat.xml").write_bytes(etree.tostring(root, pretty_print=True))


def label_studio(count):
    tasks = []
    for index, (name, sizes) in enumerate(_stated(count)):
        results = [
            dict(id=label, type="choices", from_name=f"size_{label}", value=dict(choices=[size]))
            for label, size in sizes
        ]
        answer = dict(completed_by=1, was_cancelled=False, result=results)
        tasks.append(
            dict(id=index, data=dict(image=f"/data/upload/1/{name}"), annotations=[answer])
        )
    Path("export.json").write_text(json.dumps(tasks))


def plots(count):
    """The demo's scenes, with masks and a table."""
    rng, counts = np.random.default_rng(SEED), []
    Path("images").mkdir()
    for name in names(count):
        image, mask = scenes.scene(rng)
        Image.fromarray(image[::2, ::2]).save(Path("images", name))
        write_mask(Path("masks", name).with_suffix(".png"), mask[::2, ::2])
        counts.append(np.bincount(mask.ravel(), minlength=len(scenes.CLASSES)))
    write_table(table_from_counts(names(count), scenes.CLASSES, counts), "sizes.csv")
