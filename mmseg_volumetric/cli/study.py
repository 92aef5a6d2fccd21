"""`study`: run a grid of hosts, losses, sizes, noise and seeds."""

import argparse
from pathlib import Path

from mmseg_volumetric.cli.runner_options import add_cfg_options, cfg_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "repeat the thesis's experiments on Pascal VOC; run it again to resume"
    parser = subparsers.add_parser("study", help=summary, description=summary)
    add = parser.add_argument
    add("definition", help="small (VOC 2007, a CPU), full (VOC 2012, GPUs) or a TOML file")
    add("--data-root", required=True, metavar="DIR", help="the folder that holds JPEGImages")
    add(
        "-o", "--output", required=True, metavar="DIR", help="for the runs, the table and the curve"
    )
    add("--amp", action="store_true", help="mixed precision")
    add("--dry-run", action="store_true", help="only list the runs")
    add_cfg_options(parser)
    add = parser.add_argument_group("a part of the grid").add_argument
    add("--parts", nargs="+", default=(), metavar="PART", help="such as main, noise or estimation")
    add("--hosts", nargs="+", default=(), metavar="HOST", help="ssnet, single_stage, sc_cam or bes")
    add("--losses", nargs="+", default=(), metavar="LOSS", help="such as plain, qvl or oqvl")
    add("--seeds", nargs="+", default=(), type=int, metavar="N", help="these seeds for every row")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.study import study
    from mmseg_volumetric.apis.study.grid import read_definition

    choice = dict(parts=args.parts, hosts=args.hosts, losses=args.losses, seeds=args.seeds)
    if args.dry_run:
        print("\n".join(run.name for run in read_definition(args.definition).runs(**choice)))
        return
    options = cfg_options(args)
    study(args.definition, args.data_root, args.output, amp=args.amp, cfg_options=options, **choice)
    table = Path(args.output, "table.md")
    print(f"{table.read_text('utf-8')}Wrote {table}")
