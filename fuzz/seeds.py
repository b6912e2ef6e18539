"""A sample of every format that kernspect reads, for the fuzzers and for the test that damages files."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests" / "fixtures"

RULES = [
    "same",
    "same(B)",
    "scalar",
    "broadcast(0, 1)",
    "[N, 16]",
    "[n, A.shape[0] * B.shape[-1] - 1]",
    "ceil(n / block.x), floor(-(3 - n) / 7)",
    "[B.size // 2 * 2, max(n, 3), min(1, 2), cdiv(7, 2) % 3]",
]

SIDECAR = {
    "format": 1,
    "kernels": [
        {
            "name": "vector_add",
            "tags": ["math"],
            "block": [256, 1, 1],
            "grid": ["ceil(n / block.x)", 2],
            "max_threads": 512,
            "shared_memory_dynamic": 16,
            "shared_memory_carveout": 50,
            "ptx_version": "8.0",
            "target_sm": "sm_80",
            "parameters": [
                {"index": 0, "name": "A", "element_type": "f32", "direction": "in", "alignment": 16},
                {"name": "B", "ptx_type": ".u64", "size": 8, "offset": 8, "is_pointer": True},
                {"name": "C", "element_type": "f32", "direction": "out", "shape_rule": "broadcast(A, B)"},
                {"name": "n", "type": "u32", "semantic": "element_count", "multiple_of": 2},
            ],
        }
    ],
}


def files_under(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {"-".join(path.relative_to(folder).parts): path.read_bytes() for path in paths}


def arrays() -> dict[str, bytes]:
    samples = {
        "plain": np.arange(6, dtype="<f4").reshape(2, 3),
        "swapped": np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)),
        "complex": np.ones(2, dtype=">c8"),
        "records": np.zeros(2, dtype=[("x", "<f4"), ("n", "<u2", (2,))]),
    }
    saved = {}
    for index, (name, array) in enumerate(samples.items()):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(index % 3 + 1, 0))  # type: ignore[no-untyped-call,unused-ignore]
        saved[f"{name}.npy"] = file.getvalue()
    return saved


def archive_member(name: str, content: bytes) -> bytes:
    header = f"{name:48}{len(content):<10}`\n".encode()
    return header + content + b"\n" * (len(content) % 2)


def containers() -> dict[str, bytes]:
    """Small ones, in which most bytes belong to the container itself."""
    ptx = b".version 8.0\n.target sm_80\n.entry k(.param .u32 n) { ret; }\n"
    cubf = b"CUBF" + struct.pack("<6I", 1, 80, 1, 1, 28, len(ptx)) + ptx
    fatb = b"FATB" + struct.pack("<7I", 1, 2, 0, 0, 0, 0, 0)
    fatb += b"PTX " + struct.pack("<8I", 104, len(ptx), 80, 0, 0, 0, 0, 0)
    fatb += b"CUBF" + struct.pack("<8I", 104 + len(ptx), len(cubf), 80, 0, 0, 0, 0, 0) + ptx + cubf
    bsd = b"!<arch>\n" + archive_member("#1/8", b"bsd.ptx\0" + ptx)
    gnu = b"!<arch>\n" + archive_member("//", b"a_rather_long_name.a/\n") + archive_member("/0", bsd)
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(zipfile.ZipInfo("stored.ptx"), ptx)
        archive.writestr(zipfile.ZipInfo("lib/deflated.a"), gnu, zipfile.ZIP_DEFLATED)
    return {"small.cubf": cubf, "small.fatb": fatb, "nested.a": gnu, "small.zip": wheel.getvalue()}


def one_of_every_format() -> dict[str, bytes]:
    """By name. It has every file under tests/fixtures."""
    sidecar = "// a comment\n" + json.dumps(SIDECAR, indent=1)
    return {
        **files_under(FIXTURES),
        **containers(),
        **arrays(),
        **{f"{index}.rule": rule.encode() for index, rule in enumerate(RULES)},
        "full.sidecar.json": sidecar.encode(),
        "short.sidecar.json": (ROOT / "examples" / "vector_add.json").read_bytes(),
        "fill.ttir": (ROOT / "tests/cases/launch-faults/triton_cache/fill.ttir").read_bytes(),
        "triton.sidecar.json": (ROOT / "tests" / "cases" / "triton" / "softmax.triton.json").read_bytes(),
    }


def all_seeds() -> dict[str, bytes]:
    more = {**files_under(ROOT / "tests" / "cases"), **files_under(ROOT / "examples")}
    ptx = {name: content for name, content in more.items() if name.endswith(".ptx")}
    return {**one_of_every_format(), **ptx, **files_under(ROOT / "fuzz" / "findings")}
