#!/bin/bash
# Checks formatting, lints and types. With --fix, reformats instead.
# Needs ruff and mypy on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
mapfile -t sources < <(git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.h' '*.c' 'tests/dropin/*.cu*' 'tests/modern/*.cu*' 'tests/gpu/*.cu*' 'tests/checks/streams.cu' 'bench/programs/*' 'examples/program/*.cu')

if [[ ${1:-} == --fix ]]; then
  clang-format-19 -i "${sources[@]}"
  ruff check --quiet --fix-only .
  ruff format --quiet .
  exit
fi

clang-format-19 --dry-run --Werror "${sources[@]}"
ruff format --check --quiet .
ruff check --quiet .
mypy
scripts/support_table.py --check
scripts/dropin_table.py --check

cmake --preset lint > /dev/null
# The flags are GCC's, and libstdc++ 12 uses a function that it has itself deprecated.
run-clang-tidy-19 -p build-lint -quiet -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations 2>&1 |
  { grep -Ev '^\[ *[0-9]+/|warnings? generated|^$' || true; }

# CMake does not compile these itself.
device=(--target=riscv32-unknown-elf -march=rv32imaf -mabi=ilp32f -std=c++20 -ffreestanding -I. -Ihip/include)
clang-tidy-19 -quiet hip/device/*.cpp -- "${device[@]}" 2> /dev/null
clang-tidy-19 -quiet tests/hip/programs/*.cpp examples/hip/*.cpp -- -std=c++17 -Ihip/include 2> /dev/null
