#!/bin/bash
# demo.sh NVCC   runs the README's examples. `make demo` calls this once it has built kernspect.
set -euo pipefail
cd "$(dirname "$0")/.."

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show build/bin/kernspect inspect examples/squares.ptx
show build/bin/kernspect run examples/squares.ptx squares --grid 4 --block 256 1000 0.5 'f32[1000]'

if ! command -v "$1" > /dev/null && ! make --silent --no-print-directory nvcc; then
  echo "The last example needs nvcc, which could not be fetched. Install the CUDA toolkit, and run this again." >&2
  exit 0
fi

show "$1" -lineinfo examples/program/reverse.cu -o build/reverse
show build/bin/kernspect exec --check all build/reverse && status=0 || status=$?
((status == 1)) || { echo "The race should have made the exit code 1, but that was $status." >&2 && false; }
printf '\nThat race is the bug which the example is meant to show. Put %s on your PATH to try your own programs.\n' "$PWD/build/bin"
