#!/usr/bin/env python3
"""Checks kernspect against the CUDA toolkit's own libraries.

layouts     offsets, sizes, registers and shared memory agree with cuobjdump's
validation  all their PTX passes `check`
directions  what the analysis finds from PTX alone, beside what the C++ names say
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
KERNSPECT = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin" / "kernspect"
SHARED = Path(os.environ.get("KERNSPECT_SHARED", ROOT.parent / "shared"))
LIBRARIES = {
    "layouts": ["curand", "cublas", "cusparse", "nccl", "cublasLt"],
    "validation": ["cublas", "cusparse", "curand", "cublasLt", "cusolver", "nccl"],
    "directions": ["cublas", "cusparse"],
}


def report(*words: str | Path) -> Any:
    return json.loads(
        subprocess.run([KERNSPECT, *words, "--json"], stdout=subprocess.PIPE, check=False).stdout
    )


def ask_cuobjdump(library: Path, arch: list[str], cache: Path | None) -> Any:
    saved = cache / f"{library.stem}{''.join(arch)}.json" if cache else None
    if saved and saved.exists():
        return json.loads(saved.read_text())
    oracle = [sys.executable, str(SHARED / "tools" / "cuobjdump_oracle.py"), str(library)]
    text = subprocess.check_output([*oracle, os.environ.get("CUOBJDUMP", "cuobjdump"), *arch], text=True)
    if saved:
        saved.write_text(text)
    return json.loads(text)


def check_layouts(library: Path, options: argparse.Namespace) -> bool:
    arch = ["--arch", options.arch] if options.arch else []
    theirs: Counter[Any] = Counter()
    for kernel in ask_cuobjdump(library, arch, options.cache):
        layout = tuple((each["offset"], each["size"]) for each in kernel["params"])
        theirs[
            kernel["arch"].rstrip("f"), kernel["kernel"], kernel["registers"], kernel["shared"], layout
        ] += 1

    # cuobjdump looks in no other section.
    images = report("list", library, "--images")["images"]
    visible = {image["index"] for image in images if image["section"] == ".nv_fatbin"}
    inspection = report("inspect", library, "--kind", "cubin", *arch)
    ours: Counter[Any] = Counter()
    for kernel in inspection["kernels"]:
        layout = tuple((each["offset"], each["size"]) for each in kernel["parameters"])
        shared = kernel["shared_memory_static"] + kernel["shared_memory_reserved"]
        if kernel["image"] in visible:
            ours[kernel["target"].rstrip("f"), kernel["name"], kernel["registers"], shared, layout] += 1

    differences = (ours - theirs) + (theirs - ours)
    unseen = len(inspection["kernels"]) - ours.total()
    print(
        f"{library.name}: {theirs.total()} kernels, "
        f"{differences.total()} differ; {unseen} more that cuobjdump misses"
    )
    for key in list(differences)[:5]:
        print("  ours" if key in ours else "  theirs", key)
    return bool(theirs) and not differences and not inspection["errors"]


def check_validation(library: Path, _: argparse.Namespace) -> bool:
    size = sum(image["size"] for image in report("list", library, "--images", "--kind", "ptx")["images"])
    result = report("check", library, "--kind", "ptx")
    counts = f"{len(result['errors'])} errors, {len(result['warnings'])} warnings"
    print(f"{library.name}: {size / 1e6:.0f} MB of PTX, {result['kernel_count']} kernels, {counts}")
    return not result["errors"]


def without_cpp_names(library: Path, image: int) -> dict[str, Any]:
    """The image's kernels as the analysis sees them when no name can be demangled."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(report("extract", library, "--image", str(image), "-o", folder)["images"][0]["path"])
        path.write_bytes(path.read_bytes().replace(b"_Z", b"_$"))
        return {each["name"].replace("_$", "_Z"): each for each in report("inspect", path)["kernels"]}


def check_directions(library: Path, _: argparse.Namespace) -> bool:
    named = report("inspect", library, "--kind", "ptx")["kernels"]
    blind = {image: without_cpp_names(library, image) for image in {kernel["image"] for kernel in named}}
    pointers: Counter[str] = Counter()
    constants: Counter[str] = Counter()
    contradictions = 0
    for kernel in named:
        for declared, found in zip(
            kernel["parameters"], blind[kernel["image"]][kernel["name"]]["parameters"], strict=True
        ):
            cpp_type = declared["cpp_type"] or ""
            is_number = declared["sources"].get("type") == "mangled_name"
            if (cpp_type.endswith("*") and found["is_pointer"] is False) or (
                is_number and found["is_pointer"]
            ):
                contradictions += 1
                print(f"  misjudged: parameter {found['index']} of {kernel['name']}")
            if cpp_type.endswith("*"):
                pointers[found["direction"] or "unknown"] += 1
            if cpp_type.endswith(" const*"):
                constants[found["direction"] or "unknown"] += 1
                if found["direction"] in ("out", "inout"):
                    print(f"  const but written: parameter {found['index']} of {kernel['name']}")
    known = 1 - pointers["unknown"] / pointers.total()
    read_only = (constants["in"] + constants["unused"]) / constants.total()
    print(
        f"{library.name}: {known:.1%} of {pointers.total()} pointers have a "
        f"direction; {contradictions} misjudged"
    )
    print(
        f"{library.name}: {read_only:.1%} of {constants.total()} pointers to "
        f"const are in or unused: {dict(constants)}"
    )
    return known >= 0.95 and read_only >= 0.90 and contradictions == 0


def main() -> int:
    checks = {"layouts": check_layouts, "validation": check_validation, "directions": check_directions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("libraries", nargs="*", type=Path, help="by default, all that the check is meant for")
    parser.add_argument("--toolkit", type=Path, default=Path("/usr/local/cuda"))
    parser.add_argument("--arch", help="compare layouts for this architecture only")
    parser.add_argument(
        "--cache", type=Path, help="a folder to keep cuobjdump's answers in, since it is slow"
    )
    options = parser.parse_args()
    libraries = options.libraries or [
        options.toolkit / "lib64" / f"lib{name}.so" for name in LIBRARIES[options.check]
    ]
    results = [checks[options.check](library, options) for library in libraries]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
