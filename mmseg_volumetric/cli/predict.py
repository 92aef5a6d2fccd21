"""`predict`: segment new images."""

import argparse

from mmseg_volumetric.cli.run_options import add_cache_option, add_run_argument, warn
from mmseg_volumetric.errors import InputError


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "write masks, overlays and measured sizes for new images"
    parser = subparsers.add_parser("predict", help=summary, description=summary)
    add_run_argument(parser)
    parser.add_argument("images", help="an image, or a folder of them")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="where results go")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")
    add_cache_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.predict import predict

    result = predict(
        args.folder, args.images, args.output, overwrite=args.overwrite, cache=args.cache
    )
    warn(result.findings)
    print(f"Wrote masks, overlays and sizes for {len(result.sizes)} images to {args.output}")
    if result.failed:
        raise InputError("\n".join(["These were skipped; all others are written:", *result.failed]))
