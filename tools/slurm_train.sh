#!/usr/bin/env bash
# Train under Slurm, with MMSeg's arguments and variables. PYTHON picks the interpreter, and
# GRES=none asks for no GPUs.
set -euo pipefail
if (($# < 3)); then
    echo "usage: $0 PARTITION JOB_NAME CONFIG [arguments of train.py]" >&2
    exit 2
fi
per_node=${GPUS_PER_NODE:-4}
# SRUN_ARGS is unquoted, as it holds several arguments.
exec srun --partition="$1" --job-name="$2" \
    --gres="${GRES:-gpu:$per_node}" \
    --ntasks="${GPUS:-4}" \
    --ntasks-per-node="$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" \
    --kill-on-bad-exit=1 \
    ${SRUN_ARGS:-} \
    "${PYTHON:-python}" -u "$(dirname "$0")/train.py" "$3" --launcher slurm "${@:4}"
