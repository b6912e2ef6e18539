import struct
import subprocess

import numpy as np
import pytest
from support import EXAMPLES, FIXTURES, column, kernel, kernels, kernspect, nvcc, report, tool
from support.cpu import launch

SAXPY = (EXAMPLES / "saxpy.ptx").read_bytes()
CUBIN = (FIXTURES / "layouts.sm_80.cubin").read_bytes()


def fatbin(kind):
    return (FIXTURES / f"saxpy.{kind}.fatbin").read_bytes()


def written(folder, content, name="input"):
    (folder / name).write_bytes(content)
    return folder / name


def images(path, *words):
    return report("list", path, "--images", *words)["images"]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + SAXPY,
        SAXPY.replace(b"\n", b"\r\n"),
        SAXPY + b"\0\0\0",
        b"\xff\xfe" + SAXPY.decode().encode("utf-16-le"),
        b"\xfe\xff" + SAXPY.decode().encode("utf-16-be") + b"\0\0",
    ],
    ids=["bom", "crlf", "nul", "utf16le", "utf16be"],
)
def test_an_encoding_changes_nothing(content, tmp_path):
    assert kernels(written(tmp_path, content, "misnamed.cubin")) == kernels(EXAMPLES / "saxpy.ptx")


def test_an_entry_needs_no_linkage(tmp_path):
    assert kernel(written(tmp_path, SAXPY.replace(b".visible ", b"")))["linkage"] == "local"


def test_compression_varies_by_entry_and_names_repeat(tmp_path):
    path = written(tmp_path, fatbin("plain") + fatbin("lz4") + fatbin("zstd"))
    assert [(image["fatbin"], image["compression"]) for image in images(path, "--kind", "ptx")] == [
        (0, "none"),
        (1, "lz4"),
        (2, "zstd"),
    ]
    found = kernels(path, "saxpy")
    assert sorted(each["image"] for each in found) == list(range(9))
    assert all(column(each, "offset") == [0, 4, 8, 16] for each in found)
    message = kernspect("run", path, "saxpy", code=2).stderr
    assert "defined in 3 places; choose an image with --image" in message


def test_lto_ir_is_listed_and_never_decoded():
    path = FIXTURES / "saxpy.lto.fatbin"
    assert sorted(image["kind"] for image in images(path)) == ["cubin", "ltoir"]
    assert kernel(path)["kind"] == "cubin"
    assert "sm_80 ltoir" in kernspect("list", path, "--kind", "ltoir", code=2).stderr


def test_a_cubin_borrows_only_what_its_own_ptx_proves():
    by_target = {each["target"]: each for each in kernels(FIXTURES / "saxpy.o") if each["kind"] == "cubin"}
    assert column(by_target["sm_80"], "direction") == [None, None, "in", "inout"]
    assert column(by_target["sm_90"], "direction") == [None, None, "unknown", "unknown"]
    assert column(by_target["sm_90"], "type") == ["u32", "f32", None, None]
    assert column(kernel(FIXTURES / "saxpy.o", "--kind", "cubin", "--arch", "sm_80"), "type") == [None] * 4


def test_a_fatbin_outside_the_named_sections_is_found(tmp_path):
    decoy = b"\x50\xed\x55\xba" + b"\xff" * 12
    written(tmp_path, decoy + fatbin("zstd"), "blob")
    (tmp_path / "a.s").write_text('.section .rodata\n.balign 8\n.incbin "blob"\n')
    subprocess.run([tool("c++"), "-c", "a.s"], cwd=tmp_path, check=True)
    assert [image["location"].split("@")[0] for image in images(tmp_path / "a.o")] == [".rodata"] * 3


def test_an_archive_names_the_member():
    assert {image["location"].split("@")[0] for image in images(FIXTURES / "linked.a")} == {
        "linked_main.o:__nv_relfatbin",
        "linked_helper.o:__nv_relfatbin",
        "linked.o:.nv_fatbin",
    }


def test_the_ptx_vm_containers(tmp_path):
    sections = struct.pack("<6I", 1, 40, len(CUBIN), 2, 40 + len(CUBIN), 4)
    cubf = b"CUBF" + struct.pack("<3I", 1, 80, 2) + sections + CUBIN + b"\1\2\3\4"
    entries = (
        b"PTX "
        + struct.pack("<8I", 104, len(SAXPY), 80, 0, 0, 0, 0, 0)
        + b"CUBF"
        + struct.pack("<8I", 104 + len(SAXPY), len(cubf), 80, 0, 0, 0, 0, 0)
    )
    path = written(tmp_path, b"FATB" + struct.pack("<7I", 1, 2, 0, 0, 0, 0, 0) + entries + SAXPY + cubf)
    assert [image["kind"] for image in images(path)] == ["ptx", "cubin", "opaque"]
    assert len(kernels(path)) == 8


@pytest.mark.parametrize(("flags", "name"), [(["-c"], "saxpy.o"), ([], "program"), (["-rdc=true"], "linked")])
def test_what_nvcc_makes_runs(flags, name, tmp_path):
    source = (EXAMPLES / "saxpy.cu").read_text() + "int main() { saxpy<<<1, 1>>>(0, 0, nullptr, nullptr); }"
    x = np.arange(1024, dtype="f4")
    found = launch(
        nvcc(tmp_path, source, *flags, name=name), "saxpy", 1024, 2.5, x, np.ones_like(x), grid=4, block=256
    )[3]
    assert found.tolist() == (2.5 * x + 1).tolist()


def test_one_bad_image_does_not_hide_the_others(tmp_path):
    data = bytearray(fatbin("zstd"))
    first = images(FIXTURES / "saxpy.zstd.fatbin")[0]
    data[first["offset"]] ^= 0xFF
    path = written(tmp_path, data)
    result = report("inspect", path, code=1)
    assert ([each["image"] for each in result["kernels"]], len(result["errors"])) == ([1, 2], 1)
    assert len(images(path)) == 3  # headers alone, so nothing is decompressed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"hello", 'starts with "hello"'),
        (CUBIN[:100], "at byte"),
        (fatbin("plain")[:40], "at byte"),
        ((EXAMPLES / "saxpy.cu").read_bytes(), "compile it with nvcc"),
        (SAXPY[: SAXPY.index(b"_param_1") + 8], "the end of the file"),
        (b"!<arch>\n", "no GPU code"),
        (SAXPY.replace(b"\n", b"\r"), "lines end with CR alone"),
    ],
    ids=["empty", "text", "cubin", "fatbin", "source", "ptx", "archive", "cr"],
)
def test_bad_input_gets_a_message_with_the_file_and_the_cause(content, cause, tmp_path):
    path = written(tmp_path, content)
    result = kernspect("list", path, code=2)
    assert result.stderr.startswith(str(path))
    assert cause in result.stderr
    assert result.stdout == ""


def test_a_host_file_with_no_gpu_code_is_no_empty_success(tmp_path):
    assert "no GPU code was found" in kernspect("list", "/bin/sh", code=2).stderr
    assert report("list", tmp_path / "absent", code=2)["errors"][0]["code"] == "file_not_found"
    assert str(tmp_path) in kernspect("list", tmp_path, code=2).stderr
