#!/usr/bin/env bash
# Usage: tools/slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [options of mmgauss test]
# Settings: as for slurm_train.sh.
set -eu
[ $# -ge 4 ] || { sed -n 's/^# //p' "$0" >&2; exit 2; }
exec "$(dirname "$0")/_srun.sh" "$1" "$2" test "${@:3}"
