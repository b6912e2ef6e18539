import struct

import pytest
from support import FIXTURES, kernels, kernspect, report, tool
from support.hip import run

HIP = FIXTURES / "hip"
PLAIN = (HIP / "plain.vxbin").read_bytes()


def signatures(path):
    return {each["name"]: each["parameters"] for each in kernels(path)}


def layouts(path):
    keys = ("name", "offset", "size", "value_alignment", "is_pointer", "fields")
    return {
        name: [[each.get(key) for key in keys] for each in found] for name, found in signatures(path).items()
    }


@pytest.mark.parametrize("name", ["rv32.elf", "rv64.elf"])
def test_a_vxbin_is_a_header_and_what_objcopy_gives(name, tmp_path):
    kernspect("vxbin", HIP / name, "-o", tmp_path / "k.vxbin")
    run(tool("llvm-objcopy-19"), "-O", "binary", HIP / name, tmp_path / "k.bin")
    segments = [
        line.split()
        for line in run(tool("llvm-readelf-19"), "-l", HIP / name).stdout.splitlines()
        if " LOAD " in line
    ]
    end = max(int(segment[2], 16) + int(segment[5], 16) for segment in segments)
    assert (tmp_path / "k.vxbin").read_bytes() == struct.pack("<2Q", 0x80000000, end) + (
        tmp_path / "k.bin"
    ).read_bytes()


def test_metadata_leaves_the_program_where_a_loader_expects_it(tmp_path):
    kernspect("vxbin", HIP / "rv32.elf", "--metadata", "-o", tmp_path / "k.vxbin")
    described = (tmp_path / "k.vxbin").read_bytes()
    start, end, auipc, jump = struct.unpack_from("<2Q2I", described)
    assert end == struct.unpack_from("<2Q", PLAIN)[1]
    assert described[16 + 0x80000000 - start :] == PLAIN[16:]
    assert (auipc & 0xFFF, jump, start + (auipc & ~0xFFF)) == (0x297, 0x28067, 0x80000000)  # auipc t0; jr t0
    assert layouts(tmp_path / "k.vxbin") == layouts(HIP / "rv32.elf")


def test_the_footer_of_vortex_3_names_the_kernels(tmp_path):
    entries = struct.pack("<IHHQ", 0, 3, 0, 0x80000004) + struct.pack("<IHHQ", 3, 5, 0, 0x80000010)
    (tmp_path / "k").write_bytes(PLAIN + b"addscale" + entries + struct.pack("<I", 2) + b"VXSYMTAB")
    found = report("list", tmp_path / "k")["kernels"]
    assert [(each["name"], each["parameter_count"]) for each in found] == [("add", None), ("scale", None)]


@pytest.mark.parametrize("header", [(0x80000000, 0x80000010), (0x80001000, 0x80000000), (0, 0), (1, 1 << 63)])
def test_an_inconsistent_header_is_no_vxbin(header, tmp_path):
    (tmp_path / "k.vxbin").write_bytes(struct.pack("<2Q", *header) + PLAIN[16:])
    assert report("list", tmp_path / "k.vxbin", "--images", code=2)["errors"][0]["code"] == "invalid_format"
    assert report("list", HIP / "plain.vxbin", "--images")["images"][0]["kind"] == "riscv"
