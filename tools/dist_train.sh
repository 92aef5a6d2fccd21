#!/usr/bin/env bash
# Train on several GPUs, or CPU processes, with MMSeg's arguments and variables. PYTHON picks the
# interpreter. On several nodes, run it on each with NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
if (($# < 2)); then
    echo "usage: $0 CONFIG PROCESSES_PER_NODE [arguments of train.py]" >&2
    exit 2
fi
exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" \
    --node-rank="${NODE_RANK:-0}" \
    --master-addr="${MASTER_ADDR:-127.0.0.1}" \
    --master-port="${PORT:-29500}" \
    --nproc-per-node="$2" \
    "$(dirname "$0")/train.py" "$1" --launcher pytorch "${@:3}"
