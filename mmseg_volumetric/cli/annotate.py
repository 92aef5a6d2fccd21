"""`annotate`: label sizes with the keyboard, in a local page."""

import argparse

from mmseg_volumetric.cli.table_options import CLASSES_HELP


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "label sizes with the keyboard, in a local page"
    parser = subparsers.add_parser("annotate", help=summary, description=summary)
    add = parser.add_argument
    add("images", help="a folder of images")
    add("--classes", required=True, metavar="FILE", help=CLASSES_HELP)
    add("-o", "--output", required=True, metavar="CSV", help="the table to start or to go on with")
    add("--list", dest="names", metavar="FILE", help="show only the images named in this file")
    add("--audit", metavar="CSV", help="the output of audit, whose images come first")
    add("--scale", default="graded", help="a scale or edges, up to ten buckets (default: graded)")
    add("--background", metavar="NAME", help="the class that takes what the others leave, or none")
    add("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    add("--no-browser", dest="browser", action="store_false", help="only print the address")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.annotate import annotate_images

    annotate_images(**{name: value for name, value in vars(args).items() if name != "run"})
