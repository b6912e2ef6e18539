#!/usr/bin/env python3
"""Compares each library in a wheel with what cuobjdump and LLVM's tools find in it.

Both must name the same kernels for the same targets. LLVM cuts out the section with the GPU code, since
cuobjdump reads no Windows files. It needs zstd too, for bundles that are newer than LLVM 19. cuobjdump 13.2
refuses the cubins of CUDA 12.0 to 12.2, so for those let CUOBJDUMP name one from CUDA 12.
"""

import argparse
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
KERNSPECT = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin" / "kernspect"
BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"

Builds = set[tuple[str, str]]  # Each is a target and a kernel's symbol.


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def report(*words: str | Path) -> Any:
    return json.loads(subprocess.run([KERNSPECT, *words, "--json"], capture_output=True, check=False).stdout)


def section_of(library: Path, name: str) -> bytes:
    """It is empty if the library has none. Windows keeps only eight letters of a name."""
    headers = output_of("llvm-readobj-19", "--sections", library)
    fields = r"[^}]*?(?:Offset: (?P<elf>\w+)\s+Size: (\d+)|VirtualSize: (\w+)[^}]*?PointerToRawData: (\w+))"
    found = re.search(rf"Name: (?:{name}|{name[:8]}) " + fields, headers)
    if not found:
        return b""
    offset, size = (int(found[index], 0) for index in ((1, 2) if found["elf"] else (4, 3)))
    return library.read_bytes()[offset : offset + size]


def ask_cuobjdump(section: bytes, folder: Path) -> Builds:
    builds = set()
    while section := section.lstrip(b"\0"):
        size = sum(struct.unpack_from("<HQ", section, 6))
        (folder / "k.fatbin").write_bytes(section[:size])
        section = section[size:]
        extract = [os.environ.get("CUOBJDUMP", "cuobjdump"), "-xelf", "all", "k.fatbin"]
        subprocess.run(extract, cwd=folder, capture_output=True, check=False)
        for cubin in folder.glob("*.cubin"):
            symbols = output_of("llvm-readelf-19", "--symbols", "--wide", cubin)
            names = re.findall(r"FUNC .*<other: 0x10>\] +\d+ (\S+)", symbols)
            builds |= {(cubin.suffixes[-2][1:], name) for name in names}
            cubin.unlink()
    return builds


def split_bundles(section: bytes) -> list[bytes]:
    if section.startswith(BUNDLE_MAGIC):
        return [BUNDLE_MAGIC + rest for rest in section.split(BUNDLE_MAGIC)[1:]]
    bundles = []
    while section := section.lstrip(b"\0"):
        is_wide = section[4] == 3
        (size,) = struct.unpack_from("<Q" if is_wide else "<I", section, 8)
        bundles.append(subprocess.check_output(["zstd", "-d"], input=section[32 if is_wide else 24 : size]))
        section = section[size:]
    return bundles


def entries_of(bundle: bytes) -> Iterator[tuple[str, bytes]]:
    """LLVM 19's own bundler cannot extract the code of a processor that is newer than itself."""
    at = len(BUNDLE_MAGIC) + 8
    for _ in range(struct.unpack_from("<Q", bundle, len(BUNDLE_MAGIC))[0]):
        offset, size, length = struct.unpack_from("<3Q", bundle, at)
        at += 24 + length
        yield bundle[at - length : at].decode(), bundle[offset : offset + size]


def ask_llvm(section: bytes, folder: Path) -> Builds:
    builds = set()
    for bundle in split_bundles(section):
        for entry, code in entries_of(bundle):
            if "--gfx" in entry:
                (folder / "code").write_bytes(code)
                notes = output_of("llvm-readelf-19", "--notes", folder / "code")
                names = re.findall(r"\.symbol: +(\S+)\.kd", notes)
                builds |= {(entry.partition("--")[2], name) for name in names}
    return builds


def our_builds(wheel: Path) -> dict[str, Builds]:
    images = report("list", wheel, "--images")["images"]
    builds: dict[str, Builds] = defaultdict(set)
    for kernel in report("list", wheel)["kernels"]:
        image = images[kernel["image"]]
        if kernel["kind"] != "ptx" and image["section"].startswith((".nv_fatb", ".hip_fat")):
            builds[image["member"]].add((kernel["target"].removesuffix("f"), kernel["name"]))
    return builds


def check_wheel(wheel: Path) -> bool:
    ours = our_builds(wheel)
    theirs: dict[str, Builds] = {}
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for member in archive.namelist():
            if not (content := archive.read(member)).startswith((b"\x7fELF", b"MZ")):
                continue
            (folder / "library").write_bytes(content)
            for section_name, ask in ((".nv_fatbin", ask_cuobjdump), (".hip_fatbin", ask_llvm)):
                if section := section_of(folder / "library", section_name):
                    theirs[member] = ask(section, folder)
    different = [member for member in {*ours, *theirs} if ours.get(member) != theirs.get(member)]
    total = sum(map(len, theirs.values()))
    print(f"{wheel.name}: {len(theirs)} files, {total:,} builds of kernels; files that differ: {different}")
    return total > 0 and not different


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", nargs="+", type=Path)
    results = [check_wheel(wheel) for wheel in parser.parse_args().wheels]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
