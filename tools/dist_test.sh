#!/usr/bin/env bash
# Usage: tools/dist_test.sh CONFIG CHECKPOINT GPUS [options of mmgauss test]
set -eu
[ $# -ge 3 ] || { sed -n 's/^# //p' "$0" >&2; exit 2; }
exec "$(dirname "$0")/_launch.sh" "$3" test "$1" "$2" "${@:4}"
