#!/bin/bash
# bundle-library.sh BUILD FOLDER   fills FOLDER with a libkernspect.so that needs only the C and C++ runtimes.
# BUILD is a CMake build folder, which is brought up to date first. `dotnet pack` runs this.
#
# The system's libraries are copied beside ours under names of their own, as auditwheel does for the wheel. Under
# their usual names they would also be given to the rest of the process, which may need other versions of them.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
(($# == 2)) || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }
build=$1 folder=$2

"$root/scripts/install-deps.sh" build jit dotnet
[[ -f $build/CMakeCache.txt ]] || cmake -S "$root" -B "$build" -G Ninja -DKERNSPECT_BUILD_TESTS=OFF
cmake --build "$build" -j "$(nproc)" --target kernspect kernspect_jit_alone

mkdir -p "$folder"
rm -rf "$folder"/*.so* "$folder/licenses"
strip -o "$folder/libkernspect.so" "$build/lib/libkernspect.so"
strip -o "$folder/kernspect-jit.so" "$build/alone/kernspect-jit.so"

needed=$(ldd "$folder"/*.so | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $1, $3 }' | sort -u)
names=() renames=()
while read -r name path; do
  own=kernspect-$name
  cp "$path" "$folder/$own"
  patchelf --set-soname "$own" "$folder/$own"
  names+=("${name%%.so*}")
  renames+=(--replace-needed "$name" "$own")
done <<< "$needed"
for library in "$folder"/*.so*; do
  patchelf "${renames[@]}" "$library"
  # shellcheck disable=SC2016
  patchelf --set-rpath '$ORIGIN' "$library"
done
"$root/scripts/copy-licenses.sh" "$folder/licenses" "${names[@]}"
