"""Install this checkout, and keep the MMCV, MMEngine and MMSeg that the environment has.

A plain `pip install .` would write mmcv-lite and the stock packages over a compiled build or a
fork, since those go by other names. Run this with that environment's Python. Arguments go to pip.
"""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODULES = {"mmcv-lite": "mmcv", "mmengine": "mmengine", "mmsegmentation": "mmseg"}
# Compiled operators fit these versions only. Pinned, they make pip stop instead of replacing them.
PINNED = "torch", "numpy"


def requirements() -> list[str]:
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    present = {name for name, module in MODULES.items() if find_spec(module)}
    pins = [f"{name}=={found.version}" for name in PINNED for found in distributions(name=name)]
    return [line for line in wanted if re.split(r"[^\w-]", line)[0] not in present] + pins


if __name__ == "__main__":
    pip = [sys.executable, "-m", "pip", "install", *sys.argv[1:]]
    sys.exit(
        subprocess.call([*pip, *requirements()]) or subprocess.call([*pip, "--no-deps", str(ROOT)])
    )
