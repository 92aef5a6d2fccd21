"""Compare PAMR with a literal, vectorised version that gathers every neighbour into one tensor.

    python benchmarks/pamr_speed.py [--batch 4] [--side 81]

The default side is that of the masks in `single_stage_voc`. Times are processor times on one
thread, the least of three runs.
"""

import argparse
import time
from itertools import product

import torch
from torch.nn import functional as F

from mmseg_volumetric.functional.pamr import DILATIONS, pamr


def neighbours(maps, centres=False):
    reach, (height, width) = max(DILATIONS), maps.shape[2:]
    padded = F.pad(maps, (reach,) * 4, mode="replicate")
    steps = [step for step in product((-1, 0, 1), repeat=2) if centres or any(step)]
    corners = [(reach + far * y, reach + far * x) for far in DILATIONS for y, x in steps]
    return torch.stack([padded[..., y : y + height, x : x + width] for y, x in corners], 2)


def literal_pamr(masks, images):
    deviation = neighbours(images, centres=True).std(2, keepdim=True)
    scores = -(images[:, :, None] - neighbours(images)).abs() / (1e-8 + 0.1 * deviation)
    weights = scores.mean(1, keepdim=True).softmax(2)
    for _ in range(10):
        masks = (neighbours(masks) * weights).sum(2)
    return masks


def measure(refine, *inputs):
    times = []
    for _ in range(3):
        start = time.process_time()
        result = refine(*inputs)
        times.append(time.process_time() - start)
    return result, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--side", type=int, default=81)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    images = torch.rand(args.batch, 3, args.side, args.side)
    # All of VOC's classes, and the few that training refines: a batch's longest list of tags.
    for classes in (21, 4):
        masks = torch.randn(args.batch, classes, args.side, args.side).softmax(1)
        expected, slow = measure(literal_pamr, masks, images)
        result, fast = measure(pamr, masks, images)
        print(
            f"{classes} classes: literal {slow:.3f} s, ours {fast:.3f} s, {slow / fast:.1f} times "
            f"faster; largest difference {(result - expected).abs().max():.1e}"
        )


if __name__ == "__main__":
    main()
