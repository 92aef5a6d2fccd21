"""`fit`: train a segmenter with the default recipe."""

import argparse

from mmseg_volumetric.cli.box_options import add_box_options, box_options
from mmseg_volumetric.cli.mask_options import add_mask_options, mask_options
from mmseg_volumetric.cli.run_options import add_cache_option, warn
from mmseg_volumetric.cli.runner_options import add_launch_options, launch_options
from mmseg_volumetric.cli.table_options import add_table_options, read_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "train a segmenter from a folder of images and a size table"
    parser = subparsers.add_parser("fit", help=summary, description=summary)
    add = parser.add_argument
    add("sizes", nargs="?", help="the size table; not needed with masks or boxes alone")
    add("--images", required=True, metavar="DIR", help="the image folder")
    add("-o", "--output", required=True, metavar="RUN", help="the run folder; repeat to resume")
    add("--masks", metavar="DIR", help="masks for some or all images")
    add("--list", metavar="FILE", help="use only the images named in this file")
    add("--seed", type=int, default=0)
    add("--resolution", type=int, metavar="PIXELS", help="the working scale; 420 by default")
    add("--model", choices=("colour", "dinov2"), help="by default, the better of the two")
    add("--backbone", metavar="NAME", help="another DINOv2, as a hub name or a folder")
    add("--overwrite", action="store_true", help="replace a finished run")
    add_box_options(parser, "Boxes for some or all images, alone or beside sizes and masks.")
    add_cache_option(parser)
    add_launch_options(parser)
    add_table_options(parser)
    add_mask_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmengine.dist import is_main_process

    from mmseg_volumetric.apis.fitting import fit
    from mmseg_volumetric.runs.folder import REPORT

    fitted = fit(
        args.sizes,
        args.images,
        args.output,
        masks=args.masks,
        boxes=args.boxes,
        ids=args.list,
        table_options=read_options(args),
        mask_options=mask_options(args),
        box_options=box_options(args),
        seed=args.seed,
        model=args.model,
        backbone=args.backbone,
        resolution=args.resolution,
        cache=args.cache,
        overwrite=args.overwrite,
        **launch_options(args),
    )
    if is_main_process():
        print(f"The {fitted.model} model, on the rows held back from its trial:")
        print(fitted.held_back.describe(), flush=True)
        warn(fitted.findings)
        print(f"Look at {fitted.folder / REPORT}")
