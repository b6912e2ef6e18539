#!/bin/bash
# install-nvcc.sh FOLDER   installs nvcc, the CUDA runtime, CUB and Thrust from NVIDIA's packages on PyPI.
# They need neither a GPU nor a driver, and NVIDIA's licence governs them.
set -euo pipefail
[[ ! -e $1 ]] || { echo "$1 exists already; remove it first." >&2 && false; }
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT

echo "Installing NVIDIA's nvcc 13.0 from PyPI into $1" >&2
/usr/bin/python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --target "$work" \
  'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.3.*'

# A wheel cannot hold links. nvcc looks in lib64, and the linker needs the runtime's name without its version.
toolkit=$work/nvidia/cu13
ln -s lib "$toolkit/lib64"
ln -s libcudart.so.13 "$toolkit/lib/libcudart.so"
mv "$toolkit" "$1"
