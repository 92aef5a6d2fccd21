"""`template`: write a labelling tool's set-up for a class list."""

import argparse

from mmseg_volumetric.cli.table_options import CLASSES_HELP, SCALE_NAMES


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "write the set-up with which CVAT or Label Studio asks for sizes"
    parser = subparsers.add_parser("template", help=summary, description=summary)
    add = parser.add_argument
    add("tool", choices=("cvat", "label-studio"))
    add("--classes", required=True, metavar="FILE", help=CLASSES_HELP)
    add("--scale", default="graded", help=f"{SCALE_NAMES} (default: graded)")
    add("-o", "--output", metavar="FILE", help="write it here instead of printing it")
    add("--overwrite", action="store_true", help="replace an existing file")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.sizes.importers import template

    text = template(
        args.tool, args.classes, args.output, scale=args.scale, overwrite=args.overwrite
    )
    print(f"Wrote {args.output}" if args.output else text.rstrip())
