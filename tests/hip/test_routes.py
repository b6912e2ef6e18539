"""The three routes to a kernel's metadata, beside each other and beside what Clang computes."""

import json
import os
import re

import pytest
from support import FIXTURES, kernel, kernels, kernspect, report
from support.hip import RESOURCES, ROUTES, WIDTHS, device_clang, hipcc, require_hipcc, riscv_clang, run, write
from support.random_signatures import Signatures

SEEDS = range(int(os.environ.get("KERNSPECT_RANDOM_SIGNATURES", "100")))


def by_every_route(source, width):
    """One compilation leaves what each route finds by itself. Each has parameter lists, by kernel."""
    hipcc(
        "--arch",
        f"rv{width}",
        "--metadata",
        "pass",
        "--device-only",
        "--save-temps",
        "-w",
        source,
        cwd=source.parent,
    )
    stem = source.with_name(f"{source.stem}-rv{width}")
    found = {
        "plugin": json.loads(stem.with_suffix(".device.json").read_text())["kernels"],
        "pass": json.loads(stem.with_suffix(".pass.json").read_text())["kernels"],
        "dwarf": kernels(stem.with_suffix(".device.o"), "--no-sidecar"),
    }
    return {route: {each["name"]: each["parameters"] for each in found[route]} for route in ROUTES}


def flatten(field, path, start):
    """Yields each path with its offset in the argument block, size, alignment and whether it is a pointer."""
    offset = start + field.get("offset", 0)
    if "bit_size" in field:
        yield path, ("bits", 8 * offset + field["bit_offset"], field["bit_size"])
    elif not field.get("base"):
        yield path, (offset, field["size"], field["value_alignment"], field["kind"] == "pointer")
    if field["kind"] == "array":
        yield from flatten(field["element"], f"{path}[0]", offset)
    for member in field.get("fields", []):
        yield from flatten(member, path if member.get("base") else f"{path}.{member['name']}", offset)


def all_facts(described):
    return {
        (name, path): facts
        for name, parameters in described.items()
        for parameter in parameters
        for path, facts in flatten(parameter, parameter["name"], 0)
    }


@pytest.mark.parametrize("width", WIDTHS)
def test_random_signatures_are_laid_out_as_clang_does(width, tmp_path):
    signatures = Signatures(SEEDS)
    assembly = run(
        *riscv_clang(width), "-w", "-x", "c++", "-S", "-o", "-", "-", input=signatures.reference_source()
    ).stdout
    numbers = iter(map(int, re.findall(r"\.word\s+(\d+)", assembly)))
    expected = {
        (name, path): (next(numbers), next(numbers), next(numbers), each.is_pointer)
        for name, path, each in signatures.paths()
    }
    described = by_every_route(write(tmp_path / "k.hip", signatures.hip_source()), width)
    found = {route: all_facts(described[route]) for route in ROUTES}
    assert found["plugin"] == found["pass"] == found["dwarf"]
    assert {key: facts for key, facts in found["plugin"].items() if facts[0] != "bits"} == expected


def metadata(parameters):
    return [
        (each["offset"], each["size"], each["value_alignment"], each["is_pointer"]) for each in parameters
    ]


KNOWN = {
    32: {
        "simple": [(0, 4, 4, True), (4, 4, 4, False)],
        "mixed": [(0, 4, 4, True), (4, 4, 4, False), (8, 4, 4, True), (12, 1, 1, False)],
        "structured": [(0, 12, 4, False), (12, 4, 4, False)],
    },
    64: {
        "simple": [(0, 8, 8, True), (8, 4, 4, False)],
        "mixed": [(0, 8, 8, True), (8, 4, 4, False), (16, 8, 8, True), (24, 1, 1, False)],
        "structured": [(0, 12, 4, False), (12, 4, 4, False)],
    },
}

LANGUAGE = """
struct Vec3 { float x, y, z; };
extern "C" __global__ void simple(int* a, int n) {}
extern "C" __global__ void mixed(float* a, int n, double* b, char c) {}
extern "C" __global__ void structured(Vec3 v, int n) {}
typedef int Lofty __attribute__((aligned(16)));
namespace ns {
__global__ void twice(char c, Lofty n) {}
__global__ void twice(char c, double x) {}
}
template <class... T> __global__ void pack(T... values) {}
void launch(short s, int* p) { pack<<<1, 1>>>('c', [s, p] __device__() { return *p + s; }); }
"""


@pytest.mark.parametrize("width", WIDTHS)
def test_every_route_knows_the_language(width, tmp_path):
    word = width // 8
    for route, described in by_every_route(write(tmp_path / "k.hip", LANGUAGE), width).items():
        assert {name: metadata(described[name]) for name in KNOWN[width]} == KNOWN[width], route
        assert metadata(described["_ZN2ns5twiceEci"]) == [(0, 1, 1, False), (4, 4, 4, False)]
        assert metadata(described["_ZN2ns5twiceEcd"]) == [(0, 1, 1, False), (8, 8, 8, False)]
        (pack,) = (parameters for name, parameters in described.items() if "pack" in name)
        assert metadata(pack) == [(0, 1, 1, False), (word, 2 * word, word, False)]
        captures = [(each["name"], each["offset"], each["size"]) for each in pack[1]["fields"]]
        assert captures == [("s", 0, 2), ("p", word, word)]


@pytest.mark.parametrize("width", WIDTHS)
def test_dwarf_needs_no_compiler(width):
    path = FIXTURES / "hip" / f"rv{width}.elf"
    for name in ("simple", "mixed"):
        assert metadata(kernel(path, name)["parameters"]) == KNOWN[width][name]
    vector, count = kernel(path, "structured")["parameters"]
    assert [(each["name"], each["offset"]) for each in vector["fields"]] == [("x", 0), ("y", 4), ("z", 8)]
    assert (vector["value_alignment"], count["offset"]) == (None, 12)  # it could be packed


def test_dwarf_does_not_guess_whether_a_struct_is_packed():
    result = report("inspect", FIXTURES / "hip" / "rv32.elf", "by_value")
    assert [each["offset"] for each in result["kernels"][0]["parameters"]] == [0, 4]  # its padding tells
    assert result["warnings"] == []


def plain_elf(folder, source, *flags):
    command = [
        *riscv_clang(32),
        "-nostdlib",
        "-fuse-ld=lld",
        "-Wl,-N,-Ttext=0x1000,-e0x1000",
        *flags,
        write(folder / "k.cpp", source),
    ]
    run(*command, "-o", folder / "k.elf")
    return folder / "k.elf"


def test_an_offset_that_dwarf_cannot_tell_is_unknown(tmp_path):
    path = plain_elf(tmp_path, "struct Pair { int a, b; }; void k(char c, Pair p) {}", "-g")
    result = report("inspect", path, "k")
    assert [each["offset"] for each in result["kernels"][0]["parameters"]] == [0, None]
    assert "KERNSPECT_PROBE(Pair)" in result["warnings"][0]["message"]
    assert "is unknown" in kernspect("stub", path, "k", code=1).stderr


def test_with_no_marker_the_user_names_the_kernels(tmp_path):
    path = plain_elf(tmp_path, "void helper() {} void k(int* a, long n) {}", "-g")
    assert metadata(kernel(path, "k")["parameters"]) == KNOWN[32]["simple"]
    assert "name" in kernspect("inspect", path, code=2).stderr


def test_with_no_debug_information_the_flags_are_named(tmp_path):
    path = plain_elf(tmp_path, '__attribute__((section("hip_kernels"))) void k(int n) {}')
    assert "-g -fstandalone-debug" in kernspect("inspect", path, code=2).stderr
    require_hipcc()
    source = write(tmp_path / "k.hip", "__attribute__((global)) void k(int n) {}")
    command = [*device_clang(32), f"-fpass-plugin={RESOURCES / 'pass.so'}", "-c", source]
    assert "-g -fstandalone-debug" in run(*command, cwd=tmp_path, code=1).stderr


UNCROSSABLE = """#define KERNEL __attribute__((global, section("hip_kernels")))
struct Virtual { __attribute__((device)) virtual void f() {} }; struct Precise { long double x[2]; };
KERNEL void a(int& n) {}
KERNEL void b(Virtual v) {}
KERNEL void c(Precise p) {}
KERNEL void d(int Precise::*m) {}
"""


@pytest.mark.parametrize("route", ROUTES)
def test_what_cannot_cross_is_an_error_at_its_line(route, tmp_path):
    require_hipcc()
    command = [*device_clang(64), "-g", "-fstandalone-debug", "-c", write(tmp_path / "k.hip", UNCROSSABLE)]
    if route == "dwarf":
        run(*command, cwd=tmp_path)
        text = kernspect("inspect", tmp_path / "k.o", code=1).stderr
    else:
        flag = (
            f"-fplugin={RESOURCES}/plugin.so" if route == "plugin" else f"-fpass-plugin={RESOURCES}/pass.so"
        )
        text = run(*command, flag, cwd=tmp_path, code=1).stderr
    for line, cause in enumerate(["a reference", "virtual", "long double", "pointer to a member"], start=3):
        assert re.search(f"k.hip:{line}:.*{cause}", text), text


@pytest.mark.parametrize(
    "declaration",
    ["union T { long n; int i; };", "struct T { long low : 20, high : 20; };"],
    ids=["union", "bits"],
)
def test_a_layout_that_cannot_be_converted_is_refused_only_where_it_differs(declaration, tmp_path):
    source = write(tmp_path / "k.hip", f"{declaration}\n__global__ void k(T value) {{}}\n")
    assert re.search("k.hip:2:.*'value", hipcc("--arch", "rv32", "-c", source, cwd=tmp_path, code=1).stderr)
    hipcc("--arch", "rv64", "-c", source, cwd=tmp_path)
