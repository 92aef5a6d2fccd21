"""The `mmseg-volumetric` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from mmseg_volumetric.errors import InputError

# Modules of this package, in the order of --help. Each has `add_parser(subparsers)`, which sets
# `run`, and imports its work inside `run` so that the others start at once.
COMMANDS = (
    "demo",
    "annotate",
    "import",
    "template",
    "check",
    "simulate",
    "fit",
    "predict",
    "evaluate",
    "audit",
    "train",
    "test",
    "study",
)
_MENDABLE = InputError, PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mmseg-volumetric", description="Train semantic segmenters from rough class sizes."
    )
    parser.add_argument("--version", action="version", version=version("mmseg-volumetric"))
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        import_module(f"{__name__}.{command}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status, which is 2 for bad input."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console can show every name.
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. Python's own flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except _MENDABLE as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
