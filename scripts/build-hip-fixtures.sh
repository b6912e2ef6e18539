#!/bin/bash
# Rebuilds tests/fixtures/hip from our own source. Needs clang-19, clang-tools-19, lld-19 and a built kernspect.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/tests/fixtures/hip
mkdir -p "$out"
cd "$root/tests/fixtures/source"

amd=(clang++-19 -x hip -nogpuinc -nogpulib -O2 -cuid=fixture --cuda-device-only signatures.hip)
"${amd[@]}" --offload-arch=gfx90a --no-gpu-bundle-output -o "$out/gfx90a.hsaco"
"${amd[@]}" --offload-arch=gfx90a:xnack- --offload-arch=gfx1100 -o "$out/plain.hipfb"
"${amd[@]}" --offload-arch=gfx90a:xnack- --offload-arch=gfx1100 --offload-compress -o "$out/zstd.hipfb"

riscv=(clang++-19 -x c++ -O2 -g -fstandalone-debug -fdebug-compilation-dir=. -mcmodel=medany -nostdlib -fuse-ld=lld
  -fsigned-char -Wl,-N,--section-start=.text=0x80000000 signatures.hip)
"${riscv[@]}" --target=riscv32-unknown-elf -march=rv32imaf -mabi=ilp32f -o "$out/rv32.elf"
"${riscv[@]}" --target=riscv64-unknown-elf -march=rv64imafd -mabi=lp64d -o "$out/rv64.elf"
"$root/build/bin/kernspect" vxbin "$out/rv32.elf" -o "$out/plain.vxbin"
"$root/build/bin/kernspect" vxbin "$out/rv32.elf" --metadata -o "$out/described.vxbin"
chmod -x "$out"/*
