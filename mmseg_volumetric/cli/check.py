"""`check`: validate a size table."""

import argparse
import json

from mmseg_volumetric.cli.table_options import add_table_options, read_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "validate a size table and show how it is read"
    parser = subparsers.add_parser("check", help=summary, description=summary)
    parser.add_argument("sizes", help="a CSV, TSV or xlsx file")
    parser.add_argument("--images", metavar="DIR", help="also find each row's image in this folder")
    parser.add_argument("--json", action="store_true", help="print the whole table as it is read")
    add_table_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.sizes import check

    table = check(args.sizes, args.images, read_options(args))
    print(json.dumps(table.to_dict()) if args.json else table.describe())
    if args.images and not args.json:
        print(f"Each row has its image in {args.images}.")
