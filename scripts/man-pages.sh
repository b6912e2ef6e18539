#!/bin/bash
# man-pages.sh KERNSPECT FOLDER   writes kernspect.1, and a page for each command, from what --help prints.
set -euo pipefail
command -v help2man > /dev/null || { echo "Without help2man there are no manual pages." >&2 && exit 0; }
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
mkdir -p "$2"
version=$(kernspect --version)
mapfile -t commands < <(kernspect __complete "")

# Takes the page's name and the command, and reads further sections from standard input.
write_page() {
  local summary
  summary=$($2 --help | sed -n '1s/\.$//; 1p')
  help2man --no-info --version-string "${version#* }" --source "$version" \
    --include <(printf '[NAME]\n%s \\- %s\n' "$1" "${summary,}" && cat) "$2" |
    sed '/^\.SH EXAMPLES/,$ s/^kernspect /.br\n&/' # help2man would run the examples together.
}

{
  cat "$(dirname "$0")/../docs/kernspect.h2m"
  echo "[SEE ALSO]"
  printf '.BR kernspect-%s (1),\n' "${commands[@]}" | sed '$s/,$//'
} | write_page kernspect kernspect > "$2/kernspect.1"

for command in "${commands[@]}"; do
  printf '[SEE ALSO]\n.BR kernspect (1)\n' | write_page "kernspect-$command" "kernspect $command" > "$2/kernspect-$command.1"
done
