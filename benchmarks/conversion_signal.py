"""Train a converted stock config on CamVid from sizes, and from the same table's tags.

    python benchmarks/conversion_signal.py --camvid data/camvid --amp

The input size and the schedule are cut down for a CPU. It scores the last iteration.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from mmseg_volumetric import Data, ReadOptions, simulate, train
from mmseg_volumetric.apis.configs import load_config

CONFIG = "deeplabv3plus/deeplabv3plus_r18b-d8_4xb2-80k_cityscapes-512x1024"
INPUT_SIZE = (96, 128)
BACKBONE = "optim_wrapper.paramwise_cfg.custom_keys.backbone"
TAGS = {"model.size_losses": load_config("fcn_r18_tags_folder").model.size_losses}
RUNS = {
    "sizes": {},
    "tags": TAGS,
    # The baseline may do better with smaller steps in the head, so it gets a second try.
    "tags_slow": TAGS | {"optim_wrapper.optimizer.lr": 0.001, f"{BACKBONE}.lr_mult": 0.1},
}


def score(run: str, table: Path, args: argparse.Namespace) -> float:
    root, reading = args.camvid, ReadOptions(classes=args.camvid / "classes.txt")
    settings = {
        "train_cfg.max_iters": args.steps,
        "param_scheduler.0.end": args.steps,
        "train_dataloader.batch_size": 4,
        "default_hooks.checkpoint": None,
        "model.channels_last": True,
        "randomness.seed": args.seed,
    }
    for loader in ("train_dataloader", "val_dataloader"):
        settings |= {f"{loader}.num_workers": 0, f"{loader}.persistent_workers": False}
    runner = train(
        CONFIG,
        Data(root / "images/train", table, table_options=reading),
        Data(root / "images/val", masks=root / "masks/val"),
        input_size=INPUT_SIZE,
        work_dir=table.with_name(run),
        amp=args.amp,
        cfg_options=settings | RUNS[run],
    )
    return runner.message_hub.get_scalar("val/mIoU").current()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--camvid", type=Path, default="data/camvid")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--amp", action="store_true", help="for CPUs with bfloat16, and GPUs")
    args = parser.parse_args()

    with TemporaryDirectory() as folder:
        table = Path(folder, "sizes.csv")
        simulate(args.camvid / "masks/train", args.camvid / "classes.txt", table)
        scores = {run: score(run, table, args) for run in args.only}
    print("\n".join(f"{run}: {value:.1f} mIoU" for run, value in scores.items()))


if __name__ == "__main__":
    main()
