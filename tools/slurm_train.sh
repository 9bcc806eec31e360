#!/usr/bin/env bash
# Usage: tools/slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [options of mmgauss train]
# Settings: GPUS (8), GPUS_PER_NODE, CPUS_PER_TASK (5) and SRUN_ARGS.
set -eu
[ $# -ge 4 ] || { sed -n 's/^# //p' "$0" >&2; exit 2; }
exec "$(dirname "$0")/_srun.sh" "$1" "$2" train "$3" --work-dir "$4" "${@:5}"
