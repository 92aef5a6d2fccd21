"""`import`: make a size table from another tool's labels."""

import argparse

from mmseg_volumetric.cli.table_options import CLASSES_HELP, SCALE_NAMES


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "make a size table from VOC, COCO, CVAT or Label Studio labels"
    parser = subparsers.add_parser("import", help=summary, description=summary)
    add = parser.add_argument
    add("format", choices=("coco", "voc", "cvat", "label-studio"))
    add("sources", nargs="+", metavar="SOURCE", help="an export; for voc, a folder of XML files")
    add("-o", "--output", required=True, metavar="CSV", help="the table to write")
    add("--classes", metavar="FILE", help=f"{CLASSES_HELP} (default: those of the source)")
    add("--images", metavar="DIR", help="find and check each image in this folder")
    add("--list", dest="names", metavar="FILE", help="import only the images named in this file")
    add("--background", metavar="NAME", help="the class that takes what the others leave, or none")
    add(
        "--min-fill",
        type=float,
        default=argparse.SUPPRESS,
        metavar="SHARE",
        help="the least share of a box that its object fills (default: 0.2)",
    )
    add("--instances", metavar="DIR", help="voc: instance masks, which give exact sizes")
    add("--boxes-only", action="store_true", help="coco: ignore the masks")
    add("--keep-empty", action="store_true", help="cvat: an image with no labels is background")
    add("--scale", help=f"numbers and ratings are codes of this scale: {SCALE_NAMES}")
    add("--unit", choices=("percent", "fraction"), help="what bare numbers are")
    add("--skip-unknown", action="store_true", help="skip labels that are not in --classes")
    add("--skip-bad", action="store_true", help="leave out images whose labels have faults")
    add("--overwrite", action="store_true", help="replace an existing table")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.sizes.importers import import_labels

    table = import_labels(**{name: value for name, value in vars(args).items() if name != "run"})
    print(f"{table.describe()}\nWrote {args.output}")
