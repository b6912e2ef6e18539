"""Field trees of NVIDIA and AMD kernels, against the bytes that they read, and Clang's record layouts.

KERNSPECT_SIGNATURES=500 runs that many seeded signatures.
"""

import os
import random
import re
import shutil

import numpy as np
import pytest
from support import column, kernel, kernels, kernspect, nvcc, report, tool, write_ptx
from support.hip import run
from support.random_structs import SCALARS, Structs

COUNT = int(os.environ.get("KERNSPECT_SIGNATURES", "6"))
BATCHES = [range(first, min(first + 50, COUNT)) for first in range(0, COUNT, 50)]


def member_named(record, name):
    """The member and its offset, through bases and anonymous members."""
    for field in record["fields"]:
        found = (field, 0) if field["name"] == name else None
        if field["name"] is None and "fields" in field:
            found = member_named(field, name)
        if found:
            return found[0], field["offset"] + found[1]
    return None


def follow(field, path):
    """The field at a path such as ".m1[2].x", and the position of its first bit."""
    offset = 0
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
        if name:
            field, more = member_named(field, name)
        else:
            assert int(index) < field["count"]
            field, more = field["element"], int(index) * field["element"]["size"]
        offset += more
    return field, 8 * offset + field.get("bit_offset", 0)


def check_type(field, leaf):
    assert field.get("type") == SCALARS[leaf.spelling]
    assert field["is_pointer"] == leaf.spelling.endswith("*")
    assert field.get("bit_size", 8 * field["size"]) == (leaf.bits or 8 * field["size"])


def read_by_kernel(path, name, parameters, count):
    """Random bytes for each parameter, and what the kernel copies out of them."""
    given = [random.Random(f"{name} {each['index']}").randbytes(each["size"]) for each in parameters[:-1]]
    out = path.with_name("out.npy")
    words = [*(f"hex:{each.hex()}" for each in given), f"u64[{count + 1}]", "--save", f"{len(given)}={out}"]
    kernspect("run", path, name, "--device", "cpu", "--grid", 1, "--block", 1, *words)
    return [int.from_bytes(each, "little") for each in given], np.load(out).tolist()


def nvidia_routes(folder, source):
    """For each route, its kernels by name, and the PTX that shows what its code reads."""
    release = nvcc(folder, source, "-w", "-ptx", "-arch=sm_80", name="release.ptx")
    debug = nvcc(folder, source, "-w", "-ptx", "-G", "-arch=sm_80", name="debug.ptx")
    run(tool("ptxas"), "-g", "-arch=sm_80", debug, "-o", folder / "debug.cubin")
    # With its types, a launch would refuse the random pointers.
    untyped = folder / "untyped.ptx"
    untyped.write_text(debug.read_text().replace(".debug_info", ".debug_none"))
    routes = [(debug, untyped), (folder / "debug.cubin", untyped)]
    lenders = [debug, folder / "debug.cubin", folder / "k.cu"]
    for number, lender in enumerate(lenders):
        copy = shutil.copy(release, folder / f"typed{number}.ptx")
        kernspect("sidecar", copy, "--types", lender, env={"CUDACXX": tool("nvcc")})
        routes.append((copy, release))
    return [
        ({each["demangled"].split("(")[0]: each for each in kernels(path)}, code) for path, code in routes
    ]


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_every_nvidia_route_finds_the_bytes_that_the_kernel_reads(seeds, tmp_path):
    structs = Structs(seeds)
    routes = nvidia_routes(tmp_path, structs.source())
    checked = 0
    for name, shapes in structs.kernels.items():
        leaves = structs.leaves(name)
        seen = {}
        for described, code in routes:
            parameters = described[name]["parameters"]
            used = sorted({index for index, _ in leaves})
            assert [parameters[index]["name"] for index in used] == [f"p{index}" for index in used]
            is_unknown = ["kind" not in each for each in parameters[:-1]]
            assert is_unknown == [shape.has_long_double for shape in shapes]
            if code not in seen:
                seen[code] = read_by_kernel(code, name, parameters, len(leaves))
            given, copied = seen[code]
            for (index, leaf), value in zip(leaves, copied, strict=False):
                field, bit = follow(parameters[index], leaf.path)
                check_type(field, leaf)
                width = leaf.bits or 8 * field["size"]
                assert given[index] >> bit & (1 << width) - 1 == value, (name, index, leaf, code.name)
                checked += 1
    print(f"{checked} places checked")
    assert checked > 10 * len(seeds)


def clang_records(text):
    """For each record of Clang's dump, its size, and the first bit of each member, its bases' included."""
    records = {}
    for block in text.split("*** Dumping AST Record Layout")[1:]:
        rows = re.findall(r"^ *(\d+)(?::(\d+)-\d+|:-)? \| ( *)(.*)$", block, re.MULTILINE)
        members, depth_seen = {}, 2
        for offset, bit, indent, row in rows[1:]:
            if len(indent) > depth_seen:
                continue
            is_transparent = "(base)" in row or (row.rstrip().endswith(")") and "(anonymous" in row)
            depth_seen = len(indent) + (2 if is_transparent else 0)
            members[row.removesuffix(" (empty)").split(" ")[-1]] = 8 * int(offset) + int(bit or 0)
        name = rows[0][3].removesuffix(" (empty)").split(" ", 1)[1]
        records[name] = int(re.search(r"sizeof=(\d+)", block)[1]), members
    return records


def compare_with_clang(field, records):
    """Returns how many members were compared."""
    if "element" in field:
        return compare_with_clang(field["element"], records)
    count = sum(compare_with_clang(member, records) for member in field.get("fields", []))
    if not re.fullmatch(r"S\d+|\w+\d", field.get("type_name", "")) or "fields" not in field:
        return count
    size, members = records[field["type_name"]]
    assert field["size"] == size
    named = {name: bit for name, bit in members.items() if re.fullmatch(r"m\d+|[xyzw]", name)}
    assert {name: follow(field, "." + name)[1] for name in named} == named
    return count + len(named)


def amd_clang(*words):
    flags = [
        "-x",
        "hip",
        "-nogpuinc",
        "-nogpulib",
        "--cuda-device-only",
        "--no-gpu-bundle-output",
        "-w",
        "-O2",
    ]
    return run(tool("clang++-19"), *flags, "--offload-arch=gfx90a", *words)


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_every_amd_route_agrees_with_clangs_record_layouts(seeds, tmp_path):
    structs = Structs(seeds)
    source, debug, release = tmp_path / "k.hip", tmp_path / "debug.hsaco", tmp_path / "release.hsaco"
    source.write_text(structs.source())
    amd_clang("-g", "-fstandalone-debug", source, "-o", debug)
    records = clang_records(amd_clang("-Xclang", "-fdump-record-layouts", source, "-o", release).stdout)
    kernspect("sidecar", release, "--types", debug)
    checked = 0
    for described in kernels(debug) + kernels(release):
        for index, leaf in structs.leaves(described["demangled"].split("(")[0]):
            check_type(follow(described["parameters"][index], leaf.path)[0], leaf)
        checked += sum(compare_with_clang(each, records) for each in described["parameters"])
    print(f"{checked} places checked")
    assert checked > 4 * len(seeds)


AWKWARD = """
#include <cuda_fp16.h>
#include <cuda_fp8.h>
namespace fx {
enum class Mode : signed char { Back = -1, Far = 3 };
struct Lens { float focus; Mode mode; };
__constant__ Lens lens;
}
enum Plain { First, Second = 70000 };
struct Node { Node* next; const float4* points; __half* halves; void* anything; int grid[2][3]; };
struct Virtual { __device__ virtual void f() {} int x; };
struct Padded { char c; int i; char e; private: char hidden; };
struct __attribute__((packed)) Packed : Padded { char x; };
struct Around { Packed packed; double z; };
__device__ float table[4] = {1, 2};
__device__ __managed__ int managed;
extern "C" __global__ void plain(int n, unsigned m, const short* in, Plain p, __nv_fp8_e4m3 e,
                                 Node node, float* out) {
  static int calls;
  out[calls++] = in[n + m] + fx::lens.focus + table[p] + managed;
}
__global__ void unused(const __grid_constant__ fx::Lens a, int* out, fx::Lens b) { *out = 1; }
__global__ void twins(const __grid_constant__ fx::Lens a, const __grid_constant__ fx::Lens b, float* out) {
  *out = b.focus;
}
namespace fx { struct Large { double values[20]; }; struct Twin { int a[40]; float b; }; }
struct Twin { float b; int a[40]; };
__global__ void large(fx::Large a, fx::Twin b, Twin c) {}
__global__ void odd(Virtual v, Around around, int after) {}
template <class... T> __global__ void pack(T... values) {}
template __global__ void pack(int, float);
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    debug = nvcc(folder, AWKWARD, "-w", "-ptx", "-G", "-arch=sm_80", name="debug.ptx")
    run(tool("ptxas"), "-g", "-arch=sm_80", debug, "-o", folder / "debug.cubin")
    nvcc(folder, AWKWARD, "-w", "-ptx", "-arch=sm_80", name="release.ptx")
    shutil.copy(folder / "release.ptx", folder / "typed.ptx")
    kernspect("sidecar", folder / "typed.ptx", "--types", folder / "debug.cubin")
    return folder


ROUTES = pytest.mark.parametrize("route", ["debug.ptx", "debug.cubin", "typed.ptx"])


@ROUTES
def test_names_signs_and_pointees_come_along(awkward, route):
    found = kernel(awkward / route, "plain")
    assert column(found, "name") == ["n", "m", "in", "p", "e", "node", "out"]
    assert column(found, "type") == ["s32", "u32", None, "u32", "e4m3", None, None]
    assert column(found, "element_type") == [None, None, "s16", None, None, None, "f32"]
    plain, node = found["parameters"][3], found["parameters"][5]
    assert plain["signless"]
    assert plain["enumerators"] == [{"name": "First", "value": 0}, {"name": "Second", "value": 70000}]
    following, points, halves, anything, grid = node["fields"]
    assert following["element"]["type_name"] == "Node"
    assert "element" not in following["element"]["fields"][0]
    assert (points["points_to_const"], points["element"]["size"], halves["element_type"]) == (True, 16, "f16")
    assert "element" not in anything
    assert (grid["cpp_type"], grid["count"], grid["element"]["count"]) == ("int[2][3]", 2, 3)
    assert column(kernel(awkward / route, "pack"), "name") == ["values#0", "values#1"]


@ROUTES
def test_what_nvcc_leaves_out_or_gets_wrong_is_unknown(awkward, route):
    assert column(kernel(awkward / route, "unused"), "name") == [None, "out", "b"]
    assert column(kernel(awkward / route, "twins"), "name") == [None, None, "out"]
    # The symbol still names the type, unless another namespace has a namesake.
    assert [each.get("type_name") for each in kernel(awkward / route, "large")["parameters"]] == [
        "Large",
        None,
        None,
    ]
    odd = kernel(awkward / route, "odd")
    assert column(odd, "name") == ["v", "around", "after"]
    assert ["kind" in each for each in odd["parameters"]] == [False, False, True]


def test_a_tree_that_cannot_be_trusted_is_explained(awkward):
    (warning,) = report("inspect", awkward / "debug.ptx", "odd")["warnings"]
    assert "the type of 'around' is unknown: Packed is packed and has a base" in warning["message"]


def variables_of(path):
    return {each["demangled"] or each["name"]: each for each in report("inspect", path)["variables"]}


@ROUTES
def test_variables_have_a_space_a_size_and_a_type(awkward, route):
    found = variables_of(awkward / route)
    assert {name: (each["space"], each["size"], each["cpp_type"]) for name, each in found.items()} == {
        "fx::lens": ("constant", 8, "Lens"),
        "table": ("global", 16, "float[4]"),
        "managed": ("managed", 4, "int"),
        "plain::calls": ("global", 4, "int"),
    }
    mode = found["fx::lens"]["fields"][1]
    assert (mode["type"], mode["offset"], mode["enumerators"][0]) == ("s8", 4, {"name": "Back", "value": -1})


def test_a_release_build_lists_its_variables_without_types(awkward):
    lens = variables_of(awkward / "release.ptx")["fx::lens"]
    assert lens == {
        **{"name": "_ZN2fx4lensE", "demangled": "fx::lens", "image": 0, "space": "constant", "size": 8},
        **{"type": None, "cpp_type": None},
    }
    assert re.search(r"fx::lens +8 bytes +constant +8", kernspect("inspect", awkward / "release.ptx").stdout)


def test_types_make_no_difference_to_diff(awkward):
    for old, new in [("release.ptx", "typed.ptx"), ("typed.ptx", "release.ptx")]:
        assert report("diff", awkward / old, awkward / new)["changes"] == []


def test_amds_variables_have_no_space_unless_they_are_managed(tmp_path):
    (tmp_path / "k.hip").write_text("""
        struct Made { int a; Made(); };
        namespace n { __attribute__((constant)) float scale; }
        __attribute__((managed)) short managed;
        __attribute__((global)) void k(Made made, float* out) { *out = n::scale; }""")
    amd_clang("-g", tmp_path / "k.hip", "-o", tmp_path / "k")
    found = {
        name: (each["space"], each["size"], each["type"])
        for name, each in variables_of(tmp_path / "k").items()
    }
    assert found == {"n::scale": (None, 4, "f32"), "managed": ("managed", 2, "s16")}
    assert "compile with -fstandalone-debug" in report("inspect", tmp_path / "k")["warnings"][0]["message"]


TWO_SIDES = """
struct Split {
#ifdef __CUDA_ARCH__
  float a, b;
#else
  float b, a;
#endif
};
struct Long { char c; long double wide; int after; };
struct Fine : float3 { char c; wchar_t w; unsigned bits : 3; enum { A } e; };
namespace n { __constant__ Split settings; __device__ Fine fine; }
static __global__ void split(Split s, float* out) { *out = s.a + n::settings.a + n::fine.x; }
extern "C" __global__ void wide(Long l) {}
template <class F> __global__ void fine(Fine f, F lambda) {}
void launch(int x) {
  split<<<1, 1>>>({}, nullptr);
  fine<<<1, 1>>>({}, [=] __host__ __device__ { return x; });
}
"""


def test_a_host_that_disagrees_with_the_device_is_reported(tmp_path):
    path = nvcc(
        tmp_path, TWO_SIDES, "-w", "-c", "-g", "-G", "-O2", "--extended-lambda", "-arch=sm_80", name="k.o"
    )
    run("ar", "rc", tmp_path / "k.a", path)
    for file in (path, tmp_path / "k.a"):
        warnings = report("inspect", file)["warnings"]
        found = [
            each["message"].split(", so ")[0] for each in warnings if each["code"] == "parameter_mismatch"
        ]
        assert sorted(found) == [
            "in kernel 'split(Split, float*)', 's.b' is at offset 0 on the host but 4 on the device",
            "in kernel 'wide', 'l' is 48 bytes on the host but 40 on the device",
            "the variable 'n::settings.b' is at offset 0 on the host but 4 on the device",
        ]


def test_clangs_host_is_compared_by_the_names_of_types(tmp_path):
    (tmp_path / "k.hip").write_text(
        TWO_SIDES[: TWO_SIDES.index("struct Long")].replace("__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__")
        + """struct dim3 { unsigned x, y, z; };
        extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
        __attribute__((global)) void k(Split s) {}
        Split on_the_host;"""
    )
    flags = ["-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-g", "-c"]
    run(tool("clang++-19"), *flags, tmp_path / "k.hip", "-o", tmp_path / "k.o")
    (warning,) = report("inspect", tmp_path / "k.o")["warnings"]
    assert "'s.b' is at offset 0 on the host but 4 on the device" in warning["message"]


@pytest.mark.parametrize("seed", range(8))
def test_damaged_debug_information_leaves_the_kernels(awkward, seed, tmp_path):
    chance = random.Random(seed)
    head, mark, rest = (awkward / "debug.ptx").read_text().partition(".section\t.debug_abbrev")
    rest = re.sub(
        r"(?<=\.b8 )\d+", lambda old: str(chance.randrange(256)) if chance.random() < 0.004 else old[0], rest
    )
    assert mark
    path = write_ptx(tmp_path, head + mark + rest, header="")
    assert [column(each, "size") for each in kernels(path)] == [
        column(each, "size") for each in kernels(awkward / "debug.ptx")
    ]


def test_a_type_that_doubles_at_each_level_is_given_up_on(tmp_path):
    source = "struct S0 { char c; };" + "".join(f"struct S{i + 1} {{ S{i} a, b; }};" for i in range(21))
    (tmp_path / "k.hip").write_text(
        source + "__attribute__((device)) S21 large; __attribute__((global)) void k(S21* p) {}"
    )
    amd_clang("-g", tmp_path / "k.hip", "-o", tmp_path / "k")
    result = report("inspect", tmp_path / "k")
    assert "more than 1048576 fields" in result["warnings"][0]["message"]
    assert result["kernels"][0]["parameters"][0]["kind"] == "pointer"


def test_packing_that_no_size_or_offset_shows_is_unknown(tmp_path):
    """For the packed one, nvcc's debug information has `x` at 9, and its code reads it at 6."""
    source = """struct Base { char c; int i; char t; __device__ Base() {} };
    struct __attribute__((packed)) Packed : Base { char x[3]; };
    struct Padded : Base { char x; };
    template <class T> struct Outer { T inner; double after; };
    __global__ void k(Outer<Packed> a, Outer<Padded> b, int* out) { *out = a.inner.x[0] + b.inner.x; }"""
    path = nvcc(tmp_path, source, "-w", "-ptx", "-G", "-arch=sm_80")
    assert ["kind" in each for each in kernel(path)["parameters"]] == [False, True, True]
