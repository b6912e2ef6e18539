#!/usr/bin/env python3
"""Rewrites the table at the end of docs/cpu-device.md from the opcode table. With --check, only compares."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADING = "| Group | Supported | Refused |\n|---|---|---|\n"


def make_table() -> str:
    rows = []
    for group in (ROOT / "src" / "ptx" / "opcodes.def").read_text().split("\n\n"):
        opcodes = re.findall(r'^OPCODE\(\w+, "([\w.]+)".*, (\w+)\)$', group, re.MULTILINE)
        if opcodes:
            cells = [
                " ".join(f"`{name}`" for name, family in opcodes if (family != "None") == runs)
                for runs in (True, False)
            ]
            rows.append(f"| {group.splitlines()[0].removeprefix('// ')} | {' | '.join(cells)} |\n")
    return HEADING + "".join(rows)


def main() -> int:
    page = ROOT / "docs" / "cpu-device.md"
    text = page.read_text().partition(HEADING)[0] + make_table()
    if "--check" in sys.argv:
        return 0 if text == page.read_text() else 1
    page.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
