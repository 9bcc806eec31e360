#!/usr/bin/env bash
# Runs an mmgauss command as the Slurm job $2 in the partition $1, with one task for each GPU.
set -eu
gpus=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
read -ra extra <<< "${SRUN_ARGS:-}"
exec srun --partition="$1" --job-name="$2" --ntasks="$gpus" --ntasks-per-node="$per_node" --gres="gpu:$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 ${extra[@]+"${extra[@]}"} \
    "${PYTHON:-python}" -u -m mmgauss "${@:3}" --launcher slurm
