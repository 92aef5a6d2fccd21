"""`audit`: rank the table entries that a fitted model disbelieves."""

import argparse

from mmseg_volumetric.cli.run_options import add_run_argument


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "rank the table entries that a fitted model disbelieves"
    parser = subparsers.add_parser("audit", help=summary, description=summary)
    add_run_argument(parser)
    parser.add_argument("-o", "--output", required=True, metavar="CSV", help="the list to write")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.runs.audit import audit

    found = audit(args.folder, args.output, overwrite=args.overwrite)
    print(f"Wrote {len(found)} entries to {args.output}, the most doubtful first.")
    if found:
        print(f"Mend the top ones in your table, or with annotate --audit {args.output}")
