"""Score `fit` on VOC 2007, CamVid and rock, from several kinds of label, and print a table.

    python benchmarks/fit_accuracy.py DATA

DATA holds VOCdevkit/VOC2007, camvid and rock. Run it again to go on after an interruption.
The ablations run only when named in --rows, as do the rows with boxes, which need --sets voc.
"""

import argparse
import json
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmseg_volumetric import ReadOptions, audit, evaluate, fit, simulate
from mmseg_volumetric.files import write_text
from mmseg_volumetric.sizes import SizeTable, get_scale, read_list


class Split(NamedTuple):
    images: Path
    masks: Path
    ids: Path | None


class Row(NamedTuple):
    scale: str | None = "graded"  # None trains from masks.
    noise: str | None = None
    seeds: int = 1
    images: int | None = None
    options: dict[str, Any] | None = None
    boxes: tuple[str, ...] = ()  # VOC's lists whose boxes are the only labels.


DATA_SETS = {"voc": "VOCdevkit/VOC2007", "camvid": "camvid", "rock": "rock"}
ROWS = {
    "graded": Row(seeds=3),
    "masks": Row(None, seeds=3),
    "tenths": Row("tenths", seeds=3),
    "neighbour:0.2": Row(noise="neighbour:0.2"),
    "relative:0.3": Row(noise="relative:0.3"),
    "random:0.2": Row(noise="random:0.2"),
    "random:0.1": Row(noise="random:0.1"),
    "graded, 40 images": Row(images=40, seeds=3),
    "masks, 40 images": Row(None, images=40),
}
BOXES = {
    "boxes": Row(boxes=("train",)),
    "more boxes": Row(boxes=("train", "boxes_only")),
}
QVL = [dict(type="QuadraticVolumeLoss"), dict(type="NegativeLoss", loss_weight=0.1)]
SIZE_LOSS = "model.size_losses.0"
# Each changes one part of the DINOv2 model, on the labels that the part is there for.
ABLATIONS = {
    "QVL": Row(options={"model.size_losses": QVL}),
    "no smoothness": Row(options={"model.size_losses.1.loss_weight": 0}),
    "no sharpening": Row(options={f"{SIZE_LOSS}.sharpness": 1}),
    "no refinement": Row(options={"model.test_cfg": dict(_delete_=True)}),
    "no damping": Row(noise="random:0.2", options={f"{SIZE_LOSS}.tolerance": 100, "retrials": 0}),
    "no mending": Row(noise="random:0.2", options={"retrials": 0}),
    "no compactness": Row("tenths", options={"model.size_losses.2.loss_weight": 0}),
    "no mixing": Row(images=40, seeds=3, options={"model.decode_head.mixing": 0}),
    "no slack": Row("tenths", options={f"{SIZE_LOSS}.slack": 0}),
}


def split(root: Path, name: str) -> Split:
    if (root / "JPEGImages").is_dir():
        ids = root / f"ImageSets/Segmentation/{name}.txt"
        return Split(root / "JPEGImages", root / "SegmentationClass", ids)
    return Split(root / "images" / name, root / "masks" / name, None)


def audit_recall(run: Path, noisy: SizeTable, clean: SizeTable) -> float:
    """Of the k entries that are wrong by three levels or more, the percentage in the first 2k."""
    levels = [get_scale("graded").bucket(table.target).astype(int) for table in (noisy, clean)]
    wrong = np.argwhere(np.abs(levels[0] - levels[1]) >= 3)
    wanted = {(Path(noisy.images[row]).stem, noisy.classes[column]) for row, column in wrong}
    found = {(Path(entry.image).stem, entry.name) for entry in audit(run)[: 2 * len(wanted)]}
    return 100 * len(wanted & found) / len(wanted)


def measure(root: Path, row: Row, seed: int, folder: Path, cache: Path) -> dict[str, Any]:
    training, validation, classes = split(root, "train"), split(root, "val"), root / "classes.txt"
    clean, ids = simulate(training.masks, classes, names=training.ids), folder / "ids.txt"
    chosen = np.linspace(0, len(clean) - 1, row.images or len(clean), dtype=int)
    write_text(ids, "\n".join(clean.select(chosen).images))
    sizes = folder / "sizes.csv" if row.scale else None
    labels = dict(scale=row.scale or "exact", noise=row.noise, seed=seed)
    table = simulate(training.masks, classes, sizes, names=ids, overwrite=True, **labels)
    if row.boxes:
        lists = (read_list(root / f"ImageSets/Segmentation/{name}.txt") for name in row.boxes)
        write_text(ids, "\n".join(chain(*lists)))
    run = fit(
        None if row.boxes else sizes,
        training.images,
        folder / "run",
        masks=None if sizes else training.masks,
        boxes=root / "Annotations" if row.boxes else None,
        ids=ids,
        table_options=ReadOptions(classes=classes),
        seed=seed,
        model="dinov2" if row.options else None,
        cache=cache,
        overwrite=True,
        cfg_options=row.options,
    )
    score = evaluate(
        run.folder, validation.images, masks=validation.masks, ids=validation.ids, cache=cache
    )
    result = {"mIoU": score.miou, "model": run.model, "findings": len(run.findings)}
    if row.noise == "random:0.1":
        result["audit"] = audit_recall(run.folder, table, clean)
    return result


def cell(name: str, data_set: str, args: argparse.Namespace) -> str:
    row, results = (ROWS | BOXES | ABLATIONS)[name], []
    for seed in range(min(row.seeds, args.seeds)):
        folder = args.out / f"{data_set}_{''.join(filter(str.isalnum, name))}_{seed}"
        if not (path := folder / "result.json").exists():
            root = args.data / DATA_SETS[data_set]
            write_text(path, json.dumps(measure(root, row, seed, folder, args.out / "features")))
        results.append(json.loads(path.read_text()))
    scores = [result["mIoU"] for result in results]
    text = f"{np.mean(scores):.1f}"
    if len(scores) > 1:
        text += f" ± {np.std(scores, ddof=1):.1f}"
    return text + (f", audit {results[0]['audit']:.0f}%" if "audit" in results[0] else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default="work_dirs/fit_accuracy")
    parser.add_argument("--sets", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    parser.add_argument("--rows", nargs="+", choices=ROWS | BOXES | ABLATIONS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=3, help="the most seeds for a row")
    args = parser.parse_args()

    lines = [["Labels", *args.sets], ["---"] * (1 + len(args.sets))]
    lines += [[name, *(cell(name, data_set, args) for data_set in args.sets)] for name in args.rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


if __name__ == "__main__":
    main()
