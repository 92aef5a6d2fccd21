#!/usr/bin/env bash
# Install into .venv and run the demo. Arguments go to `mmseg-volumetric demo`.
set -euo pipefail
root=$(dirname "$0")/..
"$root/tools/setup.sh"
exec "$root/.venv/bin/mmseg-volumetric" demo "$@"
