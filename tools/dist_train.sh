#!/usr/bin/env bash
# Usage: tools/dist_train.sh CONFIG GPUS [options of mmgauss train]
# Without a GPU, GPUS is the number of CPU ranks. On several machines, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -eu
[ $# -ge 2 ] || { sed -n 's/^# //p' "$0" >&2; exit 2; }
exec "$(dirname "$0")/_launch.sh" "$2" train "$1" "${@:3}"
