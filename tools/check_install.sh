#!/usr/bin/env bash
# Install the last commit from a wheel and from a git URL, each into a new environment outside the
# checkout, and run `demo` and `train` there. It takes minutes, so tools/check.sh leaves it out.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
"$repo/tools/setup.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$repo" source
"$repo/.venv/bin/python" -m build --outdir dist source
rm -rf source

"$repo/.venv/bin/python" - <<'PYTHON'
from pathlib import Path

from PIL import Image

Path("images").mkdir()
rows = ["image,sky,grass"]
for tenths in range(1, 9):
    image = Image.new("RGB", (100, 100), "green")
    image.paste("skyblue", (0, 0, 100, 10 * tenths))
    image.save(f"images/{tenths}.png")
    rows.append(f"{tenths}.png,{10 * tenths}%,rest")
Path("sizes.csv").write_text("\n".join(rows))
PYTHON

for source in "$scratch"/dist/*.whl "git+file://$repo"; do
    rm -rf env demo run
    "${PYTHON:-python3}" -m venv env
    env/bin/pip install --quiet --constraint "$repo/constraints.txt" "$source"
    env/bin/mmseg-volumetric train fcn_r18_qvl_folder --sizes sizes.csv --images images \
        --work-dir run --cfg-options train_cfg.max_iters=4
    test -f run/iter_4.pth
    env/bin/mmseg-volumetric demo -o demo
    echo "Passed: $source"
done
