#!/usr/bin/env bash
# Runs an mmgauss command on $1 ranks of this machine.
set -eu
exec "${PYTHON:-python}" -m torch.distributed.run --nproc_per_node="$1" --nnodes="${NNODES:-1}" \
    --node_rank="${NODE_RANK:-0}" --master_addr="${MASTER_ADDR:-127.0.0.1}" --master_port="${PORT:-29500}" \
    -m mmgauss "${@:2}" --launcher pytorch
