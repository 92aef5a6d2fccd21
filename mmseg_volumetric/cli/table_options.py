"""The options of every command that reads a size table."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmseg_volumetric.sizes import ReadOptions

CLASSES_HELP = "a file with one class on each line, in the order of mask indices; or cat,dog"
SCALE_NAMES = (
    "graded, tenths, exact, tags, daubenmire, braun-blanquet, domin, horsfall-barratt, "
    "horsfall-barratt-0, oktas, or edges in percent such as 0,5,25,100"
)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table", "Needed only where a message asks.")
    add = group.add_argument
    add("--classes", metavar="FILE", help=f"{CLASSES_HELP}. Other columns are ignored")
    add("--scale", help=f"the cells are codes of this scale: {SCALE_NAMES}")
    add("--unit", choices=("percent", "fraction"), help="what bare numbers are")
    add("--empty", choices=("absent", "unknown"), help="what empty cells mean")
    add("--background", metavar="NAME", help="the class that takes what the others leave, or none")
    add("--normalise", "--normalize", action="store_true", help="scale layered cover to 100%%")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--image-column", metavar="HEADING", help="the column that names the images")
    add("--encoding", help="for text that is neither Unicode nor Western European, such as cp1251")


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from mmseg_volumetric.sizes import ReadOptions

    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})
