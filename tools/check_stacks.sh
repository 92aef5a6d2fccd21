#!/usr/bin/env bash
# Run the last commit's tests beside the onedl-mmsegmentation fork, and beside conda-forge's
# compiled MMCV. It needs micromamba and takes minutes, so tools/check.sh leaves it out.
# Arguments go to pytest. STACKS=fork or STACKS=compiled runs one of the two.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$repo" "$scratch/source"
cd "$scratch/source"

pin() { grep "^$1==" constraints.txt; }
install() { "$python" -m pip install --quiet "$@"; }
packages() { "$python" -m pip list --format=freeze | sort; }

make_fork() {
    "${PYTHON:-python3}" -m venv "$env"
    install "$(pin torch)" onedl-mmsegmentation==1.4.2 onedl-mmcv==2.3.6 onedl-mmengine==0.10.12
    # The desktop build of OpenCV needs libGL, which servers often lack.
    install --force-reinstall --no-deps "$(pin opencv-python-headless)"
    probe="import mmcv.cnn, mmengine.runner, mmseg.structures"
}

make_compiled() {
    micromamba create --quiet --yes --prefix "$env" --override-channels --channel conda-forge \
        python=3.11 pip "mmcv=2.2.0=cpu*" "pytorch=2.10"
    install "$(pin opencv-python-headless)"
    probe="import torch, mmcv.ops; mmcv.ops.nms(torch.rand(2, 4), torch.rand(2), 0.5)"
}

for stack in ${STACKS:-fork compiled}; do
    env=$scratch/$stack
    python=$env/bin/python
    "make_$stack"
    "$python" -c "$probe"
    packages >"$scratch/before"
    find "$env"/lib/python3*/site-packages/mm* -type f ! -name '*.pyc' \
        -exec sha256sum {} + >"$scratch/files"

    "$python" tools/install_beside.py --quiet

    changed=$(packages | comm -23 "$scratch/before" -)
    if [[ -n $changed ]]; then
        echo "The install replaced: $changed" >&2
        exit 1
    fi
    sha256sum --check --quiet "$scratch/files"
    "$python" -c "$probe"
    install $(pin hypothesis) $(pin pandas) $(pin playwright) $(pin pytest)
    "$env/bin/pytest" "$@"
    echo "Passed: $stack"
    rm -rf "$env"
done
