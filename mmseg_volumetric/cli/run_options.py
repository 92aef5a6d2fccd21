"""The options and messages of the commands that work with a run folder."""

import argparse
import sys
from collections.abc import Sequence


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", help="a run folder made by fit")


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache", metavar="DIR", help="keep the backbone's features here, for later commands"
    )


def warn(findings: Sequence[str]) -> None:
    for finding in findings:
        print(f"Warning: {finding}", file=sys.stderr)
