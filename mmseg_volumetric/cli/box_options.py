"""The options of commands that train from boxes."""

import argparse


def add_box_options(parser: argparse.ArgumentParser, about: str) -> None:
    add = parser.add_argument_group("boxes", about).add_argument
    add("--boxes", metavar="SOURCE", help="a folder of VOC XML files, or a COCO .json file")
    add("--skip-unknown", action="store_true", help="skip boxes whose class is not in --classes")
    add("--skip-bad", action="store_true", help="leave out images whose boxes have faults")


def box_options(args: argparse.Namespace) -> dict[str, bool]:
    return dict(skip_unknown=args.skip_unknown, skip_bad=args.skip_bad)
