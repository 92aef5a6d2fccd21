"""`train`: train an MMSeg config."""

import argparse
from dataclasses import replace

from mmseg_volumetric.cli import runner_options as shared
from mmseg_volumetric.cli.box_options import add_box_options, box_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "train an MMSeg config from class sizes"
    parser = subparsers.add_parser("train", help=summary, description=summary)
    add = parser.add_argument
    add("config", help=f"{shared.CONFIG_HELP}; or FAMILY/NAME for one of MMSeg's")
    add("--resume", action="store_true", help="go on from the latest checkpoint in --work-dir")
    add("--overwrite", action="store_true", help="delete an earlier run's checkpoints there")
    add("--amp", action="store_true", help="mixed precision; bfloat16 on a CPU")
    shared.add_runner_options(parser)
    about = "With --images, a stock MMSeg config is converted to learn from sizes."
    add = parser.add_argument_group("conversion", about).add_argument
    add(
        "--input-size",
        nargs=2,
        type=int,
        metavar=("HEIGHT", "WIDTH"),
        help="fit whole images into this size; by default, the config's crop size",
    )
    add("--keep-crop", action="store_true", help="keep its crop, and widen the size bounds")
    add_box_options(parser, "For the Box-to-Tag configs.")
    add = parser.add_argument_group("validation data").add_argument
    add("--val-images", metavar="DIR", help="by default, the folder of --images")
    add("--val-sizes", metavar="TABLE", help="score the predicted sizes against this table")
    add("--val-masks", metavar="DIR", help="score IoU against these masks")
    add("--val-list", metavar="FILE", help="score only the images named in this file")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmseg_volumetric.apis.data import Data
    from mmseg_volumetric.apis.train import train

    train(
        args.config,
        replace(shared.data_options(args), boxes=args.boxes, box_options=box_options(args)),
        Data(args.val_images, args.val_sizes, args.val_masks, args.val_list),
        input_size=args.input_size,
        keep_crop=args.keep_crop,
        resume=args.resume,
        overwrite=args.overwrite,
        amp=args.amp,
        **shared.runner_options(args),
    )
