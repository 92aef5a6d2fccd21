"""`demo`: train on generated scenes."""

import argparse
from pathlib import Path


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "train, score and report on generated scenes, with no download"
    parser = subparsers.add_parser("demo", help=summary, description=summary)
    parser.add_argument(
        "-o", "--output", default="runs/demo", type=Path, metavar="RUN", help="default: runs/demo"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the scenes and the training")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier demo there")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.demo.running import PICTURE, demo
    from mmseg_volumetric.runs.folder import REPORT

    score = demo(args.output, seed=args.seed, overwrite=args.overwrite)
    print(f"Trained from sizes alone. On unseen images with masks:\n{score.describe()}")
    print(f"Look at {args.output / PICTURE} and {args.output / REPORT}")
