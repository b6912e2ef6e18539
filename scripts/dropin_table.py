#!/usr/bin/env python3
"""Rewrites the tables of docs/cuda-functions.md from those in src/dropin/abi. With --check, only compares."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
FIRST_HEADING = "## The runtime\n"

# A function goes under the first topic that matches.
TOPICS = {
    "Graphics and external memory": r"^(E?GL|VDPAU|Graphics)|External|EGL|NvSci",
    "Arrays, textures and surfaces": r"Array|Tex[RO]|Texture|Surf|Channel|Memcpy(Ato|.toA)",
    "Graphs": r"^Graph|Capture|UserObject",
    "Memory pools": r"Pool|^(Malloc|MemAlloc|Free|MemFree)Async|GraphMem",
    "Copies and sets": r"^Mem(cpy|set)",
    "Memory": r"^(Mem|Malloc|Free|Host|Pointer|Ipc|Multicast)|Symbol(Address|Size)",
    "Streams and events": r"^(Stream|Event)|HostFunc",
    "Modules, kernels and launches": r"^(Module|Library|Link|Func|Kernel|Launch|Occupancy|Param|TensorMap)"
    r"|^Get(Kernel|Func)",
    "Devices and contexts": r"Device|^(Ctx|Green|Dev|Thread|Init)",
    "Errors, versions and the rest": r"",
}


class Row(NamedTuple):
    name: str
    version: int
    body: str


def read_rows(table: str) -> list[Row]:
    text = (ROOT / "src" / "dropin" / "abi" / table).read_text()
    return [
        Row(name, int(version), body)
        for name, version, body in re.findall(r"^FUNCTION\((\w+), (\d+), (\w+)\)", text, re.M)
    ]


def plain_name(name: str) -> str:
    """Without the endings for a version and for the default stream."""
    return re.sub(r"(_v\d)?(_pt[sd][zs])?$", "", name)


def make_table(table: str, prefix: str) -> str:
    # A function counts as its newest form does, which comes last.
    rows = sorted(read_rows(table), key=lambda row: (row.version, row.name))
    is_there = {
        plain_name(row.name).removeprefix(prefix): row.body != "missing"
        for row in rows
        if row.name.startswith(prefix)
    }
    cells: dict[str, tuple[list[str], list[str]]] = {topic: ([], []) for topic in reversed(TOPICS)}
    for name in sorted(is_there):
        topic = next(topic for topic, pattern in TOPICS.items() if re.search(pattern, name))
        cells[topic][0 if is_there[name] else 1].append(f"`{name}`")
    lines = [
        f"| {topic} | {' '.join(there)} | {' '.join(lacking)} |\n"
        for topic, (there, lacking) in cells.items()
    ]
    summary = f"Of its {len(is_there)} functions, {sum(is_there.values())} are there."
    summary += f" Each name starts with `{prefix}`."
    return f"\n{summary}\n\n| Topic | Supported | Not supported |\n|---|---|---|\n" + "".join(lines)


def main() -> int:
    page = ROOT / "docs" / "cuda-functions.md"
    text = page.read_text().partition(FIRST_HEADING)[0] + FIRST_HEADING + make_table("runtime.def", "cuda")
    text += "\n## The driver\n" + make_table("driver.def", "cu")
    if "--check" in sys.argv:
        return 0 if text == page.read_text() else 1
    page.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
