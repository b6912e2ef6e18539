#!/bin/bash
# build-docs.sh FOLDER   writes the reference of the C, C++ and Python APIs from their comments, and the manual pages.
set -euo pipefail
mkdir -p "$1"
output=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
rm -rf "$output"/{c,python,man1}

KERNSPECT_DOCS=$output doxygen docs/Doxyfile

# pdoc imports the modules that it describes, so it needs what they import.
[[ -x $output/tools/bin/pdoc ]] || {
  /usr/bin/python3 -m venv "$output/tools"
  "$output/tools/bin/pip" install --quiet --disable-pip-version-check -c requirements-dev.txt pdoc==16.0.0 numpy pytest
}
PYTHONPATH=python "$output/tools/bin/python" -B scripts/python_reference.py "$output/python"

scripts/man-pages.sh build/bin/kernspect "$output/man1"
echo "Open $1/c/index.html for C and C++, or $1/python/index.html for Python."
