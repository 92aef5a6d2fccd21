"""How often true class sizes lie within the intervals that `import voc` makes from boxes."""

import argparse
from pathlib import Path

import numpy as np

from mmseg_volumetric import import_labels, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="the VOC2007 folder, with a classes.txt")
    parser.add_argument("--split", default="val")
    args = parser.parse_args()
    classes = args.voc / "classes.txt"
    names = args.voc / f"ImageSets/Segmentation/{args.split}.txt"
    truth = simulate(args.voc / "SegmentationClass", classes, names=names, scale="exact").target
    for fill in (0, 0.1, 0.2, 0.3):
        table = import_labels("voc", args.voc, classes=classes, names=names, min_fill=fill)
        objects = (truth > 0) | (table.upper > 0)
        objects[:, 0] = False
        inside = (table.lower - 1e-6 <= truth) & (truth <= table.upper + 1e-6)
        error = 100 * (table.target - truth)[objects]
        print(
            f"--min-fill {fill}: {inside[objects].mean():.1%} of {objects.sum()} sizes inside; "
            f"the target is off by {np.nanmean(abs(error)):.1f} points, "
            f"with a bias of {np.nanmean(error):+.1f}"
        )


if __name__ == "__main__":
    main()
