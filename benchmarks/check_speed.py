"""Time `check` against `pandas.read_csv`, each in a new process and with its imports.

    python benchmarks/check_speed.py

Times are CPU times, the best of several runs, so that a busy machine does not distort them.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mmseg_volumetric.sizes import table_from_shares, write_table

CLASSES = ["background", *(f"class{index}" for index in range(1, 21))]
# Scale, and objects in each image. Exact sizes for every class make nearly all cells distinct.
TABLES = (("graded", 2), ("graded", 20), ("exact", 2), ("exact", 20))
# A child's peak memory starts from its parent's, so a small process does the measuring.
MEASURE = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
megabyte = 1024 if sys.platform == "linux" else 2**20
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / megabyte)
sys.exit(status != 0)
"""


def write_sample(path: Path, rows: int, scale: str, objects: int) -> None:
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=(rows, len(CLASSES)))
    weights[:, 1:] *= rng.random((rows, len(CLASSES) - 1)).argsort(1) < objects
    shares = weights / weights.sum(1, keepdims=True)
    images = [f"{index:07}.jpg" for index in range(rows)]
    write_table(table_from_shares(images, CLASSES, shares, scale), path, overwrite=True)


def measure(arguments: list[str], repeats: int) -> tuple[float, float]:
    """Return the CPU seconds and peak megabytes of Python run with `arguments`."""
    command = [sys.executable, "-c", MEASURE, *arguments]
    runs = [subprocess.check_output(command).split() for _ in range(repeats)]
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    growth = f"Against {args.rows // 10:,} rows: time, memory"
    print(f"| Table | `check` | pandas | Ratio | Memory | {growth} |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sizes.csv")
        check = ["-m", "mmseg_volumetric", "check", str(path)]
        pandas = ["-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", str(path)]
        for scale, objects in TABLES:
            write_sample(path, args.rows // 10, scale, objects)
            small_seconds, small_memory = measure(check, args.repeats)
            write_sample(path, args.rows, scale, objects)
            seconds, memory = measure(check, args.repeats)
            reference, _ = measure(pandas, args.repeats)
            print(
                f"| `{scale}`, {objects + 1} classes in each image | {seconds:.2f} s "
                f"| {reference:.2f} s | {seconds / reference:.1f} | {memory:.0f} MB "
                f"| {seconds / small_seconds:.1f}, {memory / small_memory:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
