"""MMSeg's tools/train.py with size supervision: the same as `mmseg-volumetric train`."""

import sys

from mmseg_volumetric.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
