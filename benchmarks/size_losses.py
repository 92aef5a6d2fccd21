"""Compare tags, OQVL, QVL, the recipe and full masks on the small CPU configs.

    python benchmarks/size_losses.py --camvid data/camvid --voc data/VOCdevkit/VOC2007

Run it again to go on after an interruption. It scores the last checkpoint, not the best one.
"""

import argparse
import json
import time
from pathlib import Path

from mmseg_volumetric import Data, simulate, test, train
from mmseg_volumetric.files import write_text

# Row: (config, further settings)
RUNS = {
    "tags": ("tags", {}),
    "QVL, midpoint": ("qvl", {}),
    # The baseline does better on CamVid with smaller steps, so it gets a second try.
    "tags, rate 0.002": ("tags", {"optim_wrapper.optimizer.lr": 0.002}),
    "OQVL": ("oqvl", {}),
    "recipe": ("recipe", {}),
    "masks": ("masks", {}),
    "QVL, upper edge": ("qvl", {"model.size_losses.0.target": "upper"}),
}
# Layout: (training masks, their list)
LAYOUTS = {
    "folder": ("masks/train", None),
    "voc": ("SegmentationClass", "ImageSets/Segmentation/train.txt"),
}


def make_table(layout: str, root: Path, out: Path) -> Path:
    table = out / f"{layout}.csv"
    if not table.exists():
        masks, names = LAYOUTS[layout]
        simulate(root / masks, root / "classes.txt", table, names=names and root / names)
    return table


def score(row: str, layout: str, root: Path, args: argparse.Namespace) -> float:
    kind, settings = RUNS[row]
    folder = args.out / f"{layout}_{row.replace(',', '').replace(' ', '_')}_{args.seed}"
    result = folder / "result.json"
    if not result.exists():
        config = f"fcn_r18_{kind}_{layout}"
        data = Data(sizes=None if kind == "masks" else make_table(layout, root, args.out))
        settings = {**settings, "randomness.seed": args.seed, "train_cfg.val_begin": 10**9}
        start = time.monotonic()
        train(
            config,
            data,
            data_root=root,
            work_dir=folder,
            resume=True,
            amp=args.amp,
            cfg_options=settings,
        )
        seconds = time.monotonic() - start
        checkpoint = (folder / "last_checkpoint").read_text()
        metrics = test(config, checkpoint, data_root=root, work_dir=folder / "test")
        write_text(result, json.dumps({"mIoU": float(metrics["mIoU"]), "seconds": seconds}))
    return json.loads(result.read_text())["mIoU"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--camvid", type=Path, default="data/camvid")
    parser.add_argument("--voc", type=Path, default="data/VOCdevkit/VOC2007")
    parser.add_argument("--out", type=Path, default="work_dirs/size_losses")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--amp", action="store_true", help="for CPUs with bfloat16, and GPUs")
    args = parser.parse_args()

    lines = ["| Supervision | CamVid | VOC 2007 |", "|---|---|---|"]
    for row in RUNS:
        scores = score(row, "folder", args.camvid, args), score(row, "voc", args.voc, args)
        lines.append(f"| {row} | {scores[0]:.1f} | {scores[1]:.1f} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
