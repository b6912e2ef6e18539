#!/bin/bash
# build-wheel.sh [FOLDER]   builds a wheel that needs only the C and C++ runtimes, into FOLDER or dist.
# It is for the Python that PYTHON names, or Debian's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-/usr/bin/python3}" -m venv "$work/tools"
export PATH=$work/tools/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet auditwheel patchelf wheel
pip wheel --quiet --no-deps --wheel-dir "$work/plain" "$root"
auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl 2> "$work/log" || { cat "$work/log" >&2 && false; }
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl > /dev/null
tree=$(echo "$work"/unpacked/*)
[[ -f $tree/kernspect/lib/kernspect/kernspect-jit.so ]] || { echo "The JIT needs llvm-19-dev." >&2 && false; }

# The wheel now holds other projects' code, so it must hold their licences too.
mapfile -t libraries < <(find "$tree/kernspect.libs" -type f -printf '%f\n' | cut -d- -f1)
"$root/scripts/copy-licenses.sh" "$(echo "$tree"/*.dist-info)/licenses" "${libraries[@]}"

mkdir -p "${1:-dist}"
wheel pack --dest-dir "${1:-dist}" "$tree"
