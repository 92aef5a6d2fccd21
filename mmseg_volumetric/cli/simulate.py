"""`simulate`: make a size table from masks."""

import argparse

from mmseg_volumetric.cli.mask_options import add_mask_options, mask_options
from mmseg_volumetric.cli.table_options import CLASSES_HELP, SCALE_NAMES


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "make a size table from masks, as an annotator would"
    parser = subparsers.add_parser("simulate", help=summary, description=summary)
    add = parser.add_argument
    add("masks", help="a folder of masks")
    add("--classes", required=True, metavar="FILE", help=CLASSES_HELP)
    add("-o", "--output", required=True, metavar="CSV", help="the table to write")
    add("--list", metavar="FILE", help="label only the images named in this file")
    add("--scale", default="graded", help=f"{SCALE_NAMES} (default: graded)")
    add("--noise", help="neighbour:0.2, random:0.2 or relative:0.3")
    add("--seed", type=int, default=0, help="of the noise (default: 0)")
    add(
        "--denominator",
        choices=("labelled", "image"),
        default="labelled",
        help="sizes are shares of the pixels that are not void (default), or of the whole image",
    )
    add(
        "--background-label",
        choices=("sized", "clean", "rest", "unknown"),
        default="sized",
        help="label the class named background like any other (default), without noise, "
        "as rest, or as ?",
    )
    add("--overwrite", action="store_true", help="replace an existing table")
    add_mask_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.sizes import simulate

    table = simulate(
        args.masks,
        args.classes,
        args.output,
        names=args.list,
        scale=args.scale,
        noise=args.noise,
        seed=args.seed,
        denominator=args.denominator,
        background=args.background_label,
        overwrite=args.overwrite,
        **mask_options(args),
    )
    print(f"{table.describe()}\nWrote {args.output}")
