#!/bin/bash
# Installs the last commit by every route, outside the checkout, and runs saxpy from each.
# Run it after `make test`. Name routes to run only those: prefix, deb, wheel, git or subdirectory.
# The route `configure` is the quick first half of the last one.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$root" "$work/source"
cd "$work"
examples=$work/source/examples

# With the same compiler name, flags and relative paths as the checkout's build, most objects come from ccache.
werror=$(sed -n 's/^KERNSPECT_WERROR:BOOL=//p' "$root/build/CMakeCache.txt")
CXX=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$root/build/CMakeCache.txt")
export CXX CMAKE_ARGS=-DKERNSPECT_WERROR=$werror CCACHE_BASEDIR=$work TMPDIR=$work PIP_DISABLE_PIP_VERSION_CHECK=1

runs_saxpy() {
  [[ $("$@" "$examples/saxpy.ptx") == "2.5 5 7.5 10" ]]
}

command_works() {
  "$1" run "$examples/squares.ptx" squares --grid 1 3 2 'f32[3]' "${@:2}" 2> /dev/null | grep -q '0, 2, 8'
}

# The program here is the command itself, which opens libcuda.so.1 and so needs no toolkit.
exec_works() {
  "$1" exec "$1" run "$examples/squares.ptx" squares --grid 1 3 2 'f32[3]' --device cuda 2> /dev/null | grep -q '0, 2, 8'
}

consumer_works() {
  cmake -S source/tests/packaging -B "$1" -G Ninja -DEXAMPLE="$examples/saxpy.cpp" "${@:2}" > /dev/null
  cmake --build "$1" -j "$(nproc)" > "$1.log" || { cat "$1.log" && false; }
  runs_saxpy "$1/saxpy"
}

installation_works() {
  local flags
  flags=$(PKG_CONFIG_PATH=$(dirname "$(find "$1" -name kernspect.pc)") pkg-config --cflags --libs kernspect)
  # shellcheck disable=SC2086
  cc -std=c99 -Wall -Werror "$examples/saxpy.c" $flags -o from_c
  LD_LIBRARY_PATH=$(dirname "$(find "$1" -name libkernspect.so)") runs_saxpy ./from_c
  consumer_works "find-$(basename "$1")" -DCMAKE_PREFIX_PATH="$1"
  command_works "$1/bin/kernspect"
  exec_works "$1/bin/kernspect"
}

pip_install_works() {
  /usr/bin/python3 -m venv "$1"
  "$1/bin/pip" install --quiet "$2"
  runs_saxpy "$1/bin/python" "$examples/saxpy.py"
  command_works "$1/bin/kernspect" --engine jit
  exec_works "$1/bin/kernspect"
  "$1/bin/python" -c 'from kernspect.triton import export'
}

route_prefix() {
  cmake --install "$root/build" --prefix "$work/prefix" > /dev/null
  installation_works "$work/prefix"
}

route_deb() {
  cpack --config "$root/build/CPackConfig.cmake" -B "$work/package" > /dev/null
  dpkg-deb --field package/kernspect_*.deb Depends | grep -q libzstd
  dpkg-deb --extract package/kernspect_*.deb deb
  installation_works "$work/deb/usr"
}

route_wheel() {
  source/scripts/build-wheel.sh wheels > /dev/null
  [[ -n $(find wheels -name 'kernspect-*manylinux*.whl' -size -40000000c) ]]
  pip_install_works from-wheel wheels/kernspect-*.whl
  from-wheel/bin/pip install --quiet pytest
  from-wheel/bin/python -B -m pytest -q -c /dev/null -p no:cacheprovider "$root/tests/python"
  # Triton and pytest must find the wheel by its own entry points.
  PYTHONPATH=$root/tests/clients:$(echo "$root"/.venv/lib/python*/site-packages) TRITON_CACHE_DIR=$work/triton \
    from-wheel/bin/python -B -m pytest -q -c /dev/null -p no:cacheprovider "$root/tests/clients/planted.py" \
    --kernspect=H100 --kernspect-check=all -k 'clean or expected'
}

route_git() {
  pip_install_works from-git "git+file://$work/source"
}

route_configure() {
  cmake -S source/tests/packaging -B configured -G Ninja -DEXAMPLE="$examples/saxpy.cpp" -DKERNSPECT_SOURCE="$work/source" > /dev/null
}

route_subdirectory() {
  consumer_works subdirectory -DKERNSPECT_SOURCE="$work/source" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
}

(($#)) || set -- prefix deb wheel git subdirectory
for route in "$@"; do
  "route_$route"
  echo "$route: ok"
done
