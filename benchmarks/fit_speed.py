"""Time `fit` and `predict` as whole commands, in bare DINOv2-S passes over a 448-pixel image.

    python benchmarks/fit_speed.py data/VOCdevkit/VOC2007

Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from mmseg_volumetric import simulate
from mmseg_volumetric.sizes import read_list

# In a process of its own, since a child's peak memory starts from its parent's.
UNIT = """
import timeit, torch, transformers
from mmseg_volumetric.functional.precision import fast_dtype
dtype = fast_dtype(torch.device("cpu"))
network = transformers.AutoModel.from_pretrained("facebook/dinov2-small", dtype=dtype)
image = torch.randn(1, 3, 448, 448, dtype=dtype)
with torch.inference_mode():
    print(*timeit.repeat(lambda: network(image), number=1, repeat=21)[1:])
"""


def unit_times() -> list[float]:
    return list(map(float, subprocess.check_output([sys.executable, "-c", UNIT]).split()))


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one command."""
    start = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "mmseg_volumetric", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voc", type=Path)
    root = parser.parse_args().voc.absolute()
    images, lists = root / "JPEGImages", root / "ImageSets/Segmentation"
    validation = read_list(lists / "val.txt")
    with TemporaryDirectory() as scratch:
        sizes, new, run, out = (Path(scratch, name) for name in ("sizes.csv", "new", "run", "out"))
        masks, classes = root / "SegmentationClass", root / "classes.txt"
        table = simulate(masks, classes, sizes, names=lists / "train.txt")
        new.mkdir()
        for name in validation:
            (new / f"{name}.jpg").symlink_to(images / f"{name}.jpg")
        before = unit_times()
        fitting = command("fit", sizes, "--images", images, "-o", run)
        predicting = command("predict", run, new, "-o", out)
        unit = median(before + unit_times())
    print(f"One unit: {unit:.3f} s")
    for name, (seconds, memory), count in (
        ("fit", fitting, len(table)),
        ("predict", predicting, len(validation)),
    ):
        print(
            f"{name}, {count} images: {seconds:.0f} s, {seconds / unit:.0f} units, "
            f"{seconds / unit / count:.2f} an image, {memory:.1f} GB"
        )


if __name__ == "__main__":
    main()
