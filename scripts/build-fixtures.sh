#!/bin/bash
# Rebuilds the committed binaries in tests/fixtures and examples from our own sources.
# Needs nvcc 13. None of them links NVIDIA's libraries. OLD_PTXAS names a ptxas 12.4, as in the
# nvidia-cuda-nvcc-cu12 wheel, for the cubins of the older ABI; without it they stay as they are.
# concatenated.fatbin stays too. It needs nvcc 13.4, and tests/cases/mismatches/concatenated.cu says how it was made.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root"/tests/fixtures/source/*.cu "$root"/examples/*.cu .
out=$root/tests/fixtures

for example in saxpy squares vector_add; do
  nvcc -arch=sm_80 -ptx $example.cu -o "$root/examples/$example.ptx"
done
nvcc -arch=sm_80 -ptx race.cu -o "$out/race.ptx"
nvcc -arch=sm_80 -ptx layouts.cu -o "$out/layouts.ptx"
for arch in 80 90 100; do
  nvcc -arch=sm_$arch -cubin layouts.cu -o "$out/layouts.sm_$arch.cubin"
done
nvcc -arch=sm_90a -cubin clusters.cu -o "$out/clusters.sm_90a.cubin"
nvcc -arch=sm_100f -cubin clusters.cu -o "$out/clusters.sm_100f.cubin"

both=(-gencode 'arch=compute_80,code=[sm_80,compute_80]' -gencode 'arch=compute_90,code=sm_90')
nvcc "${both[@]}" -fatbin --compress-mode=none saxpy.cu -o "$out/saxpy.plain.fatbin"
nvcc "${both[@]}" -fatbin --compress-mode=speed -Xfatbin=-compress-all saxpy.cu -o "$out/saxpy.lz4.fatbin"
nvcc "${both[@]}" -fatbin --compress-mode=size -Xfatbin=-compress-all saxpy.cu -o "$out/saxpy.zstd.fatbin"
nvcc -gencode 'arch=compute_80,code=[sm_80,lto_80]' -rdc=true -fatbin saxpy.cu -o "$out/saxpy.lto.fatbin"
nvcc "${both[@]}" -c saxpy.cu -o "$out/saxpy.o"

nvcc -arch=sm_90 -rdc=true -Xcompiler -fPIC -c linked_main.cu linked_helper.cu
nvcc -arch=sm_90 -Xcompiler -fPIC -dlink linked_main.o linked_helper.o -o linked.o
cp linked_main.o "$out/unlinked.o"
rm -f "$out/linked.a"
ar rcD "$out/linked.a" linked_main.o linked_helper.o linked.o
c++ -shared -s linked_main.o linked_helper.o linked.o -o "$out/linked.so"
chmod -x "$out/linked.so"

if [[ -n ${OLD_PTXAS:-} ]]; then
  sed 's/^\.version .*/.version 8.4/' "$out/layouts.ptx" > old.ptx
  for arch in 80 90a; do
    "$OLD_PTXAS" -arch=sm_$arch old.ptx -o "$out/layouts.abi7.sm_$arch.cubin"
  done
fi

"$root/scripts/build-hip-fixtures.sh"
