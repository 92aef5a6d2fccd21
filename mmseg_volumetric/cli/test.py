"""`test`: score a checkpoint of an MMSeg config."""

import argparse

from mmseg_volumetric.cli import runner_options as shared


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "score a checkpoint of an MMSeg config against masks or sizes"
    parser = subparsers.add_parser("test", help=summary, description=summary)
    add = parser.add_argument
    add("config", help=shared.CONFIG_HELP)
    add("checkpoint")
    add("--out", metavar="DIR", help="save the predicted masks here")
    add("--show", action="store_true", help="draw the predictions in a window")
    add("--show-dir", metavar="DIR", help="draw the predictions into this folder")
    add("--wait-time", type=float, default=2, help="seconds for each picture of --show")
    add("--tta", action="store_true", help="average over the config's tta_pipeline")
    shared.add_runner_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.test import test

    test(
        args.config,
        args.checkpoint,
        shared.data_options(args),
        out=args.out,
        show=args.show,
        show_dir=args.show_dir,
        wait_time=args.wait_time,
        tta=args.tta,
        **shared.runner_options(args),
    )
