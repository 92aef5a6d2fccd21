"""What is timed. Each row runs in a folder with the files that `prepare` wrote."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import mmseg_volumetric as mv
from mmseg_volumetric import cli
from mmseg_volumetric.annotate.job import Job
from speed import inputs, peers

STOCK = "pspnet/pspnet_r18b-d8_4xb2-80k_cityscapes-512x1024"
FIT = (
    "fit sizes.csv --images images --model colour -o run --overwrite "
    "--cfg-options steps.trial=20 steps.final=20"
)
TRAIN = (
    "train fcn_r18_qvl_folder --images images --sizes sizes.csv --work-dir work --overwrite "
    "--cfg-options model.backbone.init_cfg=None train_cfg.max_iters=2 "
    "train_dataloader.batch_size=2"
)


class Row(NamedTuple):
    """`ours` and `peer` are timed. They get what `load` returns, if there is one."""

    name: str
    images: int
    prepare: Callable | None
    ours: Callable
    peer: Callable | None = None
    load: Callable | None = None


def run(line):
    if cli.main(shlex.split(line)):
        raise RuntimeError(f"Failed: {line}")


def command(line):
    return partial(run, line)


def writing(line):
    return command(f"{line} -o o.csv --overwrite")


def fitted(count):
    inputs.plots(count)
    run(FIT)


def trained(count):
    inputs.plots(count)
    run(TRAIN)


def open_page():
    job = Job("images", inputs.CLASSES, "sizes.csv")
    job.describe()
    return job


def answer(job):
    for index in range(inputs.ANSWERS):
        seen = job.visit(index)["cells"]
        job.save(index, seen, ["rest", "?" if seen[1] == "4-8%" else "4-8%", *["0"] * 19])


check, read = command("check sizes.csv"), partial(mv.read_table, "sizes.csv")
check_images = command("check sizes.csv --images images")
write = partial(mv.write_table, path="o.csv", overwrite=True)
simulate = writing("simulate masks --classes classes.txt")
label_studio = writing("import label-studio export.json")
ROWS = [
    Row("read_table", 10_000, inputs.graded_table, read, peers.read_csv),
    Row("write_table", 10_000, inputs.graded_table, write, peers.write_csv, read),
    Row("check, exact sizes", 2000, inputs.exact_table, check, peers.read_csv),
    Row("check, long form", 5000, inputs.long_table, check, peers.read_long),
    Row("check, xlsx", 300, inputs.workbook, command("check sizes.xlsx"), peers.read_excel),
    Row("check --images", 1000, inputs.table_and_images, check_images, peers.check_images),
    Row("simulate", 40, inputs.masks, simulate, peers.simulate),
    Row("import voc", 300, inputs.voc, writing("import voc voc"), peers.import_voc),
    Row("import coco", 150, inputs.coco, writing("import coco coco.json"), peers.import_coco),
    Row("import cvat", 2000, inputs.cvat, writing("import cvat cvat.xml"), peers.import_cvat),
    Row("import label-studio", 2000, inputs.label_studio, label_studio, peers.import_label_studio),
    Row("read_boxes, VOC", 300, inputs.voc, partial(mv.read_boxes, "voc"), peers.voc_boxes),
    Row("read_boxes, COCO", 150, inputs.coco, lambda: mv.read_boxes("coco.json"), peers.coco_boxes),
    Row("template", 0, None, command(f"template cvat --classes {','.join(inputs.CLASSES)}")),
    Row("annotate, opening", 1000, inputs.table_and_images, open_page),
    Row("annotate, five answers", 1000, inputs.table_and_images, answer, peers.answer, open_page),
    Row("fit", 6, inputs.plots, command(FIT)),
    Row("predict", 6, fitted, command("predict run images -o out --overwrite")),
    Row("evaluate", 6, fitted, command("evaluate run --images images --masks masks")),
    Row("audit", 6, fitted, writing("audit run")),
    Row("convert", 6, inputs.plots, lambda: mv.convert(STOCK, mv.Data("images", "sizes.csv"))),
    Row("train", 3, inputs.plots, command(TRAIN)),
    Row("test", 3, trained, command("test work/fcn_r18_qvl_folder.py work/iter_2.pth")),
    Row("study --dry-run", 0, None, command("study small --data-root . -o study --dry-run")),
    Row("demo", 0, None, command("demo -o demo --overwrite")),
]
