"""MMSeg's tools/test.py with size supervision: the same as `mmseg-volumetric test`."""

import sys

from mmseg_volumetric.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
