#!/usr/bin/python3
"""Compares every AMD kernel in a file with what `llvm-readelf --notes` says of it.

Clang's own bundler takes the code objects out of a host file, so neither side depends on the other.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KERNSPECT = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin" / "kernspect"

# By target and name: registers, shared memory, and each argument's offset, size and hiddenness.
Facts = dict[tuple[str, str], tuple[int, int, list[tuple[int, int, bool]]]]


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def value(key: str, text: str) -> str:
    return str(re.findall(rf"{re.escape(key)}: +'?([^'\n]+)", text)[-1])


def read_notes(code_object: Path) -> Facts:
    notes = output_of("llvm-readelf-19", "--notes", code_object)
    target = value("amdhsa.target", notes).split("--")[1]
    facts: Facts = {}
    for kernel in re.split(r"\n  - (?=\.)", notes)[1:]:
        arguments = [
            (int(value(".offset", each)), int(value(".size", each)), "hidden_" in value(".value_kind", each))
            for each in re.split(r"\n      - (?=\.)", kernel)[1:]
        ]
        sizes = (int(value(f".{key}", kernel)) for key in ("vgpr_count", "group_segment_fixed_size"))
        facts[target, value(".name", kernel)] = (next(sizes), next(sizes), arguments)
    return facts


def expected_facts(path: Path, folder: Path) -> Facts:
    if "AMDGPU" in output_of("llvm-readelf-19", "--file-header", path).replace("AMD GPU", "AMDGPU"):
        return read_notes(path)
    output_of("llvm-objcopy-19", "-O", "binary", "--only-section=.hip_fatbin", path, folder / "bundle")
    # By this path it finds llvm-objcopy beside it.
    bundler = ["/usr/lib/llvm-19/bin/clang-offload-bundler", "--type=o", f"--input={folder / 'bundle'}"]
    facts: Facts = {}
    for target in output_of(*bundler, "--list").split():
        if "amdgcn" in target:
            output_of(*bundler, "--unbundle", f"--targets={target}", f"--output={folder / 'object'}")
            facts |= read_notes(folder / "object")
    return facts


def our_facts(path: Path) -> Facts:
    facts: Facts = {}
    for kernel in json.loads(output_of(KERNSPECT, "inspect", path, "--json"))["kernels"]:
        arguments = [(each["offset"], each["size"], each["hidden"]) for each in kernel["parameters"]]
        facts[kernel["target"], kernel["name"]] = (
            kernel["registers"],
            kernel["shared_memory_static"],
            arguments,
        )
    return facts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a code object, or a host file with one bundle")
    path = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        expected = expected_facts(path, Path(folder))
    found = our_facts(path)
    differing = [key for key in sorted({*expected, *found}) if expected.get(key) != found.get(key)]
    for key in differing:
        print(f"{key}: {found.get(key)}, but llvm-readelf has {expected.get(key)}")
    arguments = sum(len(facts[2]) for facts in expected.values())
    print(f"{len(expected)} kernels, {arguments} arguments, {len(differing)} differences")
    return 1 if differing or not expected else 0


if __name__ == "__main__":
    sys.exit(main())
