#!/usr/bin/env bash
# Make .venv with the tested versions, unless it is already up to date. PYTHON picks the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

# The stamp is written last, so an interrupted install is finished by the next run.
stamp=.venv/installed-from
wanted=$(cat pyproject.toml constraints.txt | cksum)
if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then
    exit 0
fi

[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --constraint constraints.txt --editable ".[dev]"

# MMCV asks for the desktop build of OpenCV, which needs libGL. Servers often have none.
if ! .venv/bin/python -c "import cv2" 2>/dev/null; then
    .venv/bin/pip install --constraint constraints.txt --force-reinstall --no-deps \
        opencv-python-headless
fi
echo "$wanted" >"$stamp"
