"""A sample of every format that kernspect reads, for the fuzzers and for the test that damages files."""

import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests" / "fixtures"

SMALL_PTX = b".version 8.0\n.target sm_80\n.entry k(.param .u32 n) { ret;\n}\n"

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


def zip_of(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def tar_of(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def coff_object(section: str, content: bytes) -> bytes:
    header = struct.pack("<HH3IHH", 0x8664, 1, 0, 0, 0, 0, 0)
    return header + struct.pack("<8s4I16x", section.encode(), 0, 0, len(content), 60) + content


def windows_library(content: bytes) -> bytes:
    """It has one section, which starts with a table of imports that names CUDA's runtime."""
    data = struct.pack("<12xI24x", 0x1028) + b"cudart64_13.dll\0" + content
    header = struct.pack("<2s58xI4sHH3IHH", b"MZ", 64, b"PE", 0x8664, 1, 0, 0, 0, 128, 0x2000)
    header += struct.pack("<H118xII", 0x20B, 0x1000, 40)
    return header + struct.pack("<8s4I16x", b".rdata", len(data), 0x1000, len(data), len(header) + 40) + data


def offload_binary(triple: str, arch: str, image: bytes) -> bytes:
    texts = [text.encode() + b"\0" for text in ("triple", triple, "arch", arch)]
    *starts, end = (104 + len(b"".join(texts[:count])) for count in range(5))
    header = b"\x10\xff\x10\xad" + struct.pack("<I3Q", 1, end + len(image), 32, 40)
    return header + struct.pack("<HHI8Q", 0, 1, 0, 72, 2, end, len(image), *starts) + b"".join(texts) + image


def hosts() -> dict[str, bytes]:
    """Host files and packages, with code in its proper sections and loose among their data."""
    fatbin = (FIXTURES / "saxpy.zstd.fatbin").read_bytes()
    offloaded = offload_binary("nvptx64-nvidia-cuda", "sm_80", SMALL_PTX)
    bundle = (FIXTURES / "hip" / "zstd.hipfb").read_bytes()
    loose = b"// a comment\n" + SMALL_PTX * 2 + b"text\0" + offloaded + fatbin
    with_sidecar = {"p/k.ptx": SMALL_PTX, "p/k.json": b'{"name": "k", "grid": "n"}'}
    return {
        "fatbin.obj": coff_object(".nv_fatb", fatbin),
        "bundle.obj": coff_object(".rdata", b"text" + bundle),
        "cubin.obj": coff_object(".rdata", b"text" + (FIXTURES / "clusters.sm_90a.cubin").read_bytes()),
        "loose.dll": windows_library(loose),
        "offloaded.bin": offloaded + offload_binary("amdgcn-amd-amdhsa", "gfx90a", b"BC\xc0\xde"),
        "small.tar": tar_of(with_sidecar)[:3072],
        "small.tar.xz": lzma.compress(tar_of(with_sidecar)),
        "small.ptx.gz": gzip.compress(SMALL_PTX, mtime=0),
        "nested.zip": zip_of({"inner.zip": zip_of(with_sidecar), **with_sidecar}),
    }


def containers() -> dict[str, bytes]:
    """Small ones, in which most bytes belong to the container itself."""
    ptx = SMALL_PTX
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
        **hosts(),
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
