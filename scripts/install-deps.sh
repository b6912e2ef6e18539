#!/bin/bash
# Installs whichever Debian packages are missing for the groups below that its arguments name.
set -euo pipefail

declare -A groups=(
  [build]="g++ make cmake ninja-build ccache pkg-config libfmt-dev libcli11-dev nlohmann-json3-dev
           libzstd-dev liblz4-dev libiberty-dev libzip-dev libxxhash-dev zlib1g-dev libdw-dev libmd-dev
           libutf8proc-dev libarchive-dev"
  [jit]="llvm-19-dev"
  [hip]="clang-19 lld-19 llvm-19-dev libclang-19-dev qemu-user gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"
  [test]="libgmock-dev python3 python3-numpy python3-pytest python3-jsonschema python3-gmpy2 abigail-tools
          python3-pytest-xdist python3-dev python3-venv clang-tools-19 llvm-19 chromium help2man"
  [lint]="clang-19 clang-format-19 clang-tidy-19 python3-venv git"
  [package]="python3-venv python3-dev git dpkg-dev file help2man"
  [nvcc]="python3-pip ca-certificates g++"
  [man]="help2man"
  [docs]="doxygen python3-venv"
  [dotnet]="patchelf"
  [fuzz]="clang-19 libclang-rt-19-dev python3-numpy"
  [bench]="python3-numpy pocl-opencl-icd ocl-icd-opencl-dev oclgrind"
)

if ! command -v dpkg-query > /dev/null; then
  echo "This is not Debian or Ubuntu, so install the equivalents of the packages in $0 yourself." >&2
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null) == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
