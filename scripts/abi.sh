#!/bin/bash
# abi.sh check [LIBRARY]    fails if the C API differs from the baseline in anything but new functions
# abi.sh update [LIBRARY]   rewrites the baseline; only ever for additions
# The library needs the debug information that `make test` gives it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
baseline=$root/tests/api/libkernspect.abi

describe() {
  abidw --headers-dir "$root/include/kernspect" --drop-private-types --exported-interfaces-only --drop-undefined-syms \
    --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs --no-elf-needed --no-architecture \
    "${1:-$root/build/lib/libkernspect.so}"
}

case ${1:-} in
  update) describe "${2:-}" > "$baseline" ;;
  check)
    current=$(mktemp)
    trap 'rm -f "$current"' EXIT
    describe "${2:-}" > "$current"
    grep -q ks_launch "$current"
    abidiff --no-added-syms "$baseline" "$current"
    ;;
  *) sed -n '2,4s/^# //p' "$0" >&2 && exit 2 ;;
esac
