"""Time every command and public function on generated input, and on ten times as much.

    python benchmarks/commands.py [ROW ...]

It prints the tables of docs/speed.md. Times are CPU times on one thread, so that a busy machine
does not distort them. It needs Linux, and pandas for the peers.
"""

import argparse
import gc
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = "1"  # NumPy and PyTorch read it when they load.

from speed.rows import ROWS

import mmseg_volumetric

# What a command loads before it works, and what its peer does.
START_UP = {
    "`--help`": ("mmseg_volumetric.cli", None),
    "`check`, `simulate`": ("mmseg_volumetric.cli, mmseg_volumetric.sizes", "pandas"),
    "`import`, `template`": ("mmseg_volumetric.cli, mmseg_volumetric.sizes.importers", "pandas"),
    "`annotate`": ("mmseg_volumetric.cli, mmseg_volumetric.annotate", None),
    "`audit`": ("mmseg_volumetric.cli, mmseg_volumetric.runs.audit", None),
    "All others": ("mmseg_volumetric.cli, mmseg_volumetric.apis.fitting", None),
}
ENOUGH_SECONDS, MOST_REPEATS = 0.5, 5


def apart(task, *arguments):
    """Run in a fork, which has every import, and whose peak memory starts afresh."""
    with ProcessPoolExecutor(1, get_context("fork"), _silence) as pool:
        return pool.submit(task, *arguments).result()


def _silence():
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def prepare(index, count):
    ROWS[index].prepare(count)


def measure(index, side):
    """The least CPU seconds of a few calls, and the megabytes that the first added at its peak."""
    row, times = ROWS[index], []
    arguments = [row.load()] if row.load else []
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_REPEATS:
        start = time.process_time()
        getattr(row, side)(*arguments)
        times.append(time.process_time() - start)
        if len(times) == 1:
            memory = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return min(times), memory


def table_row(index, scratch):
    row, columns = ROWS[index], []
    for count in dict.fromkeys((row.images, 10 * row.images)):
        folder = Path(scratch, f"{id(row.prepare)}-{count}")
        fresh = not folder.exists()
        folder.mkdir(exist_ok=True)
        with chdir(folder):
            if fresh and row.prepare:
                apart(prepare, index, count)
            seconds, memory = apart(measure, index, "ours")
            ratio = f"{apart(measure, index, 'peer')[0] / seconds:.1f}" if row.peer else ""
        columns.append((f"{count:,}" if count else "", f"{seconds:.3f}", f"{memory:.0f}", ratio))
    images, seconds, memory, ratios = (
        " / ".join(filter(None, c)) for c in zip(*columns, strict=True)
    )
    peer = row.peer.libraries if row.peer else ""
    return f"| {row.name} | {images} | {seconds} | {memory} | {peer} | {ratios} |"


def import_seconds(modules):
    before = sum(os.times()[2:4])
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return sum(os.times()[2:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", help="how their names start, as check or start-up")
    starts = tuple(parser.parse_args().rows) or ("",)
    for start in starts:
        if not any(name.startswith(start) for name in ("start-up", *(row.name for row in ROWS))):
            parser.error(f"no row starts with '{start}'")
    if chosen := [index for index, row in enumerate(ROWS) if row.name.startswith(starts)]:
        for name in mmseg_volumetric.__all__:
            getattr(mmseg_volumetric, name)
        gc.freeze()  # Or each collection would walk through PyTorch, which most rows never load.
        print("| Row | Images | Seconds | Added MB | Peer | Times as fast as the peer |")
        print("|---|--:|--:|--:|---|--:|", flush=True)
        with TemporaryDirectory() as scratch:
            for index in chosen:
                print(table_row(index, scratch), flush=True)
    if "start-up".startswith(starts):
        print("\n| Start-up of | Seconds | Peer's seconds |\n|---|--:|--:|")
        for name, (ours, peer) in START_UP.items():
            theirs = f"{import_seconds(peer):.2f} ({peer})" if peer else ""
            print(f"| {name} | {import_seconds(ours):.2f} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
