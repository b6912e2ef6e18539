#!/bin/bash
# copy-licenses.sh FOLDER LIBRARY...   copies the licences that a package of ours must hold: those of the code that is
# compiled into it, and those of the system's libraries that it bundles. Each LIBRARY is a name such as libzstd.
set -euo pipefail
folder=$1
shift
mapfile -t patterns < <(printf '*/%s.so.*\n' "$@")
owners=$(dpkg-query --search "${patterns[@]}" | cut -d: -f1)

mkdir -p "$folder"
for package in llvm-19 libiberty-dev libcli11-dev nlohmann-json3-dev $owners; do
  cp "/usr/share/doc/$package/copyright" "$folder/$package"
done
cp -r /usr/share/common-licenses "$folder"
