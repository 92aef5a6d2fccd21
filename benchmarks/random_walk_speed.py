"""Compare BES's random walk with the power of its dense transition matrix.

    python benchmarks/random_walk_speed.py [--grid 94 125]

The default grid is the small configs'. A 500x375 image has 94x125, where the dense power takes
minutes. Times are processor times on one thread.
"""

import argparse
import time
from itertools import accumulate, product

import torch
from torch.nn import functional as F
from torch.profiler import ProfilerActivity, profile

from mmseg_volumetric.functional.random_walk import line_affinities, random_walk

RADIUS, BETA, SQUARINGS = 5, 5, 8


def dense_walk(scores, boundary):
    height, width = boundary.shape
    windows = line_affinities(boundary, RADIUS).pow_(BETA)
    index = torch.arange(height * width).view(height, width)
    around = F.pad(index, (RADIUS - 1,) * 4, value=-1)
    matrix = torch.zeros(height * width, height * width)
    for y, x in product(range(2 * RADIUS - 1), repeat=2):
        others = around[y : y + height, x : x + width]
        inside = others >= 0
        matrix[others[inside], index[inside]] = windows[y, x][inside]
    del windows
    matrix /= matrix.sum(0)
    for _ in range(SQUARINGS):
        matrix = matrix @ matrix
    return ((scores * (1 - boundary)).flatten(1) @ matrix).view(scores.shape)


def measure(walk, *inputs):
    """The result, the seconds and the peak megabytes of tensors."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        start = time.process_time()
        result = walk(*inputs)
        seconds = time.process_time() - start
    events = sorted(profiler.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    peak = max(accumulate(event.nbytes() for event in events if event.name() == "[memory]"))
    return result, seconds, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--grid", type=int, nargs=2, default=(56, 64), metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--classes", type=int, default=2, help="VOC's images have 1.5 on average")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    # Denormal numbers would slow the dense products down many times.
    torch.set_flush_denormal(True)
    fields = F.interpolate(torch.randn(1, args.classes + 1, 6, 6), args.grid, mode="bicubic")[0]
    inputs = fields[1:].relu(), 0.9 * (-30 * fields[0] ** 2).exp()

    dense, dense_seconds, dense_peak = measure(dense_walk, *inputs)
    torch.set_flush_denormal(False)
    ours, seconds, peak = measure(random_walk, *inputs)
    print(f"Dense matrix power: {dense_seconds:.2f} s, {dense_peak:.1f} MB")
    print(f"random_walk: {seconds:.3f} s, {peak:.1f} MB")
    print(f"{dense_seconds / seconds:.0f} times faster, {dense_peak / peak:.0f} times less memory")
    print(f"Largest difference: {(ours - dense).abs().max() / dense.max():.1e} of the top score")


if __name__ == "__main__":
    main()
