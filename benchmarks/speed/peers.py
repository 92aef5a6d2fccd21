"""The same jobs as a practised user would script them. They check nothing, and know one format."""

import json
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO

from speed.inputs import ANSWERS, CLASSES, HEIGHT, WIDTH


def using(libraries):
    def name(peer):
        peer.libraries = libraries
        return peer

    return name


def _bounds(frame):
    """Each distinct cell is parsed once, which is many times faster than `str.extract` on all."""
    codes, cells = pd.factorize(frame.to_numpy().ravel())
    ends = [str(cell).rstrip("%").split("-") for cell in cells]
    return np.array([(end[0], end[-1]) for end in ends], float)[codes] / 100


@using("pandas")
def read_csv():
    return _bounds(pd.read_csv("sizes.csv", index_col=0, dtype=object))


@using("pandas")
def read_long():
    frame = pd.read_csv("sizes.csv", dtype=object)
    return _bounds(frame.pivot(index="image", columns="class", values="size").fillna("0"))


@using("pandas, openpyxl")
def read_excel():
    return pd.read_excel("sizes.xlsx", index_col=0).to_numpy() / 100


@using("pandas, Pillow")
def check_images():
    read_csv()
    for path in Path("images").iterdir():
        with Image.open(path) as image:
            image.getexif()


@using("pandas")
def write_csv(table):
    codes, pairs = pd.factorize((100 * table.lower + 100j * table.upper).ravel())
    cells = np.array([f"{pair.real:g}-{pair.imag:g}%" if pair else "0" for pair in pairs], object)
    pd.DataFrame(cells[codes].reshape(len(table), -1), table.images, table.classes).to_csv("o.csv")


def _save(rows):
    pd.DataFrame.from_dict(rows, "index").fillna(0).to_csv("o.csv")


@using("Pillow, NumPy")
def simulate():
    rows, edges = {}, np.array([0, 0.5, 1, 2, 4, 8, 15, 25, 40, 65, 100]) / 100
    for path in Path("masks").iterdir():
        counts = np.bincount(np.asarray(Image.open(path)).ravel(), minlength=256)[: len(CLASSES)]
        rows[path.stem] = edges.searchsorted(counts / counts.sum())
    _save(rows)


@using("ElementTree")
def voc_boxes():
    found = {}
    for path in Path("voc").iterdir():
        found[path.stem] = boxes = defaultdict(list)
        for item in ElementTree.parse(path).iterfind("object"):
            box = item.find("bndbox")
            edges = [int(box.findtext(edge)) for edge in ("xmin", "ymin", "xmax", "ymax")]
            boxes[item.findtext("name")].append(edges)
    return found


@using("ElementTree, NumPy")
def import_voc():
    """The union of each class's boxes and of all, which is only one bound of each size."""
    rows = defaultdict(dict)
    for name, classes in voc_boxes().items():
        drawn = np.zeros((HEIGHT, WIDTH), bool)
        for label, boxes in classes.items():
            layer = np.zeros_like(drawn)
            for left, top, right, bottom in boxes:
                layer[top - 1 : bottom, left - 1 : right] = True
            drawn |= layer
            rows[name][label] = np.count_nonzero(layer) / layer.size
        rows[name]["background"] = 1 - np.count_nonzero(drawn) / drawn.size
    _save(rows)


@using("pycocotools")
def coco_boxes():
    return COCO("coco.json")


@using("pycocotools")
def import_coco():
    """Small objects lie on top, and no mask is ever decoded."""
    coco, rows = COCO("coco.json"), defaultdict(lambda: defaultdict(float))
    for image, objects in coco.imgToAnns.items():
        above, covered = [], 0
        for item in sorted(objects, key=lambda item: item["bbox"][2] * item["bbox"][3]):
            above = [rle.merge([*above, coco.annToRLE(item)])]
            area = int(rle.area(above[0]))
            rows[image][item["category_id"]] += (area - covered) / (WIDTH * HEIGHT)
            covered = area
    _save(rows)


@using("ElementTree, pandas")
def import_cvat():
    images = ElementTree.parse("cvat.xml").iterfind("image")
    _save({i.get("name"): {tag.get("label"): tag[0].text for tag in i} for i in images})


@using("json, pandas")
def import_label_studio():
    rows = {}
    for task in json.loads(Path("export.json").read_text()):
        results = task["annotations"][0]["result"]
        rows[task["data"]["image"]] = {r["from_name"]: r["value"]["choices"][0] for r in results}
    _save(rows)


@using("pandas")
def answer(_):
    for row in range(ANSWERS):
        frame = pd.read_csv("sizes.csv", index_col=0, dtype=object)
        frame.iloc[row] = "4-8%"
        frame.to_csv("o.csv")
