"""The options of the commands that start an MMEngine runner."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from mmseg_volumetric.cli.mask_options import add_mask_options, mask_options
from mmseg_volumetric.cli.table_options import add_table_options, read_options

if TYPE_CHECKING:
    from mmseg_volumetric.apis.data import Data

CONFIG_HELP = "a config file, or the name of a shipped one such as deeplabv3_qvl_voc"


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        type=_assignment,
        default=[],
        metavar="KEY=VALUE",
        help="override settings of the config, by their dotted keys",
    )


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    add_cfg_options(parser)
    add = parser.add_argument
    add("--launcher", choices=("none", "pytorch", "slurm", "mpi"), default="none")
    add("--local-rank", "--local_rank", type=int, default=0, help=argparse.SUPPRESS)


def add_runner_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", metavar="DIR", help="where logs and checkpoints go")
    add_launch_options(parser)
    add = parser.add_argument_group("data", "By default, what the config names.").add_argument
    add("--data-root", metavar="DIR", help="the folder of the config's data set")
    add("--images", metavar="DIR", help="your own images, in place of the config's data set")
    add("--sizes", metavar="TABLE", help="the size table")
    add("--masks", metavar="DIR", help="masks for some or all images")
    add("--list", metavar="FILE", help="use only the images named in this file")
    add_table_options(parser)
    add_mask_options(parser)


def data_options(args: argparse.Namespace) -> "Data":
    from mmseg_volumetric.apis.data import Data

    paths = args.images, args.sizes, args.masks, args.list
    return Data(*paths, table_options=read_options(args), mask_options=mask_options(args))


def runner_options(args: argparse.Namespace) -> dict[str, Any]:
    return dict(launch_options(args), data_root=args.data_root, work_dir=args.work_dir)


def launch_options(args: argparse.Namespace) -> dict[str, Any]:
    # `torch.distributed.launch` passes the rank as an argument; MMEngine reads the variable.
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    return dict(cfg_options=cfg_options(args), launcher=args.launcher)


def cfg_options(args: argparse.Namespace) -> dict[str, Any]:
    from mmengine import DictAction

    parsed = argparse.Namespace()
    DictAction([], "cfg_options")(None, parsed, args.cfg_options)
    return parsed.cfg_options


def _assignment(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return text
