"""`evaluate`: score a fitted run."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict

from mmseg_volumetric.cli.mask_options import add_mask_options, mask_options
from mmseg_volumetric.cli.run_options import add_cache_option, add_run_argument
from mmseg_volumetric.cli.table_options import add_table_options, read_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "score a run against masks or a size table"
    parser = subparsers.add_parser("evaluate", help=summary, description=summary)
    add_run_argument(parser)
    add = parser.add_argument
    add("--images", metavar="DIR", help="without it, the rows that fit held back are reported")
    add("--masks", metavar="DIR", help="score IoU against these masks")
    add("--sizes", metavar="TABLE", help="score the cover of each class against this table")
    add("--list", metavar="FILE", help="score only the images named in this file")
    add("--json", action="store_true", help="print the figures as JSON")
    add_cache_option(parser)
    add_table_options(parser)
    add_mask_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.evaluate import evaluate

    with redirect_stdout(sys.stderr):  # MMEngine logs to the standard output.
        score = evaluate(
            args.folder,
            args.images,
            masks=args.masks,
            sizes=args.sizes,
            ids=args.list,
            table_options=read_options(args),
            mask_options=mask_options(args),
            cache=args.cache,
        )
    print(json.dumps(asdict(score)) if args.json else score.describe())
