"""The options of every command that reads masks."""

import argparse
import re
from typing import Any


def add_mask_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading masks", "By default values are class indices.")
    group.add_argument(
        "--value-map",
        type=_value_map,
        metavar="255=1,...",
        help="mask values and the class indices they stand for; index 255 is void",
    )
    group.add_argument(
        "--reduce-zero-label", action="store_true", help="0 is void and the classes start at 1"
    )
    group.add_argument(
        "--palette",
        type=_palette,
        metavar="COLOURS",
        help="for RGB masks: voc, or each class's colour, as in 000000,ff0000",
    )


def mask_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `read_mask`, `check_masks` and `simulate`."""
    return {
        "value_map": args.value_map,
        "reduce_zero_label": args.reduce_zero_label,
        "colours": args.palette,
    }


def _value_map(text: str) -> dict[int, int]:
    pairs = [re.fullmatch(r"(\d+)[=:](\d+)", item) for item in _items(text)]
    if not pairs or not all(pairs):
        raise argparse.ArgumentTypeError("write VALUE=INDEX pairs, as in 128=1,255=2")
    mapping = {int(pair[1]): int(pair[2]) for pair in pairs if pair}
    if len(mapping) < len(pairs):
        raise argparse.ArgumentTypeError("a value is named twice")
    return mapping


def _palette(text: str) -> list[list[int]]:
    if text.lower() == "voc":
        from mmseg_volumetric.images import VOID, palette

        return palette(VOID).tolist()
    colours = [item.lower().removeprefix("#") for item in _items(text)]
    if not colours or not all(re.fullmatch("[0-9a-f]{6}", colour) for colour in colours):
        raise argparse.ArgumentTypeError("write voc, or hexadecimal colours as in 000000,ff0000")
    if len(set(colours)) < len(colours):
        raise argparse.ArgumentTypeError("two classes have the same colour")
    return [list(bytes.fromhex(colour)) for colour in colours]


def _items(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", re.sub(r"\s*([=:])\s*", r"\1", text))
