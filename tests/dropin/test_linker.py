"""PTX is linked as nvlink links machine code. ptxas judges the result, and a run shows what was chosen."""

import ctypes

import numpy as np
import pytest
from support import BUILD, HEADER, IS_SANITIZED, kernspect, ptxas
from support.cpu import run_once
from support.programs import build

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the library is loaded into the interpreter itself")


def link(*units):
    """Returns the linked text, or else the log."""
    driver = ctypes.CDLL(str(BUILD / "lib" / "kernspect" / "cuda" / "libcuda.so.1"))
    context, linker, image = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
    log = ctypes.create_string_buffer(1000)
    options, values = (ctypes.c_int * 2)(5, 6), (ctypes.c_size_t * 2)(ctypes.addressof(log), len(log))
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert (
        driver.cuCtxSetCurrent(context)
        == driver.cuLinkCreate_v2(2, options, values, ctypes.byref(linker))
        == 0
    )
    for index, unit in enumerate(units):
        text = (unit if unit.startswith(".version") else HEADER + unit).encode()
        name = f"unit{index}".encode()
        assert driver.cuLinkAddData_v2(linker, 1, text, ctypes.c_size_t(len(text)), name, 0, None, None) == 0
    is_linked = driver.cuLinkComplete(linker, ctypes.byref(image), None) == 0
    return (image if is_linked else log).value.decode()


def function(name, body, linkage=".visible"):
    return f"{linkage} .func (.reg .b32 %out) {name}() {{\n{body}\nret;\n}}\n"


def constant(name, value, linkage=".visible"):
    return function(name, f"mov.b32 %out, {value};", linkage)


def declared(name):
    return f".extern .func (.reg .b32 %out) {name}();\n"


def reading(name, variable):
    return function(name, f"ld.global.b32 %out, [{variable}];")


def storing(*names):
    """A kernel that stores what each of those functions gives."""
    calls = [f"call (%r), {name}; st.global.b32 [%rd+{4 * i}], %r;" for i, name in enumerate(names)]
    start = ".visible .entry k(.param .u64 out) {\n.reg .b32 %r; .reg .b64 %rd; ld.param.u64 %rd, [out];\n"
    return start + "\n".join(calls) + "\nret;\n}\n"


def results(folder, count, *units):
    path = folder / "linked.ptx"
    path.write_text(link(*units))
    judged = ptxas(path)
    assert judged.returncode == 0, judged.stderr + path.read_text()
    return run_once(path, "k", [np.zeros(count, np.uint32)], ["--grid", 1, "--block", 1])[1][0].tolist()


@pytest.mark.parametrize("step", [1, -1], ids=["caller first", "caller last"])
def test_functions_and_variables_are_found_in_another_unit(tmp_path, step):
    caller = declared("f") + ".extern .global .align 4 .b8 v[];\n" + reading("g", "v+4") + storing("f", "g")
    callee = constant("f", 1) + ".visible .global .u32 v[2] = {2, 3};\n"
    assert results(tmp_path, 2, *[caller, callee][::step]) == [1, 3]


def test_local_names_stay_apart_even_if_they_are_instructions(tmp_path):
    def unit(value):
        local = f".global .u32 mov = {value};\n.global .u64 pointer = mov;\n"
        local += function("add", ".reg .b64 %p; ld.global.u64 %p, [pointer]; ld.global.b32 %out, [%p];", "")
        return local + function(
            f"f{value}", ".reg .pred %t; setp.eq.u32 %t, 1, 1; call (%out), add;\n@%t add.s32 %out, %out, 10;"
        )

    caller = declared("f1") + declared("f2") + declared("add") + storing("f1", "f2", "add")
    assert results(tmp_path, 3, unit(1), unit(2), constant("add", 5), caller) == [11, 12, 5]


@pytest.mark.parametrize(
    ("linkages", "chosen"), [([".weak", ".weak"], 0), ([".weak", ".visible"], 1), ([".visible", ".weak"], 0)]
)
def test_a_strong_definition_wins_or_else_the_first(tmp_path, linkages, chosen):
    units = [
        f"{linkage} .global .u32 own{i} = 7, v = {i}, last{i} = 8;\n"
        + constant("f", i, linkage)
        + function(f"f{i}", "call (%out), f;")
        + reading(f"v{i}", "v")
        + reading(f"l{i}", f"last{i}")
        for i, linkage in enumerate(linkages)
    ]
    names = ["f0", "f1", "v0", "v1", "l0", "l1"]
    caller = "".join(map(declared, names)) + storing(*names)
    assert results(tmp_path, 6, *units, caller) == [chosen] * 4 + [8, 8]


def test_of_common_variables_the_largest_is_taken(tmp_path):
    small = ".common .global .u32 v[1];\n" + reading("f", "v")
    large = ".common .global .u32 v[9];\n" + reading("g", "v+32") + declared("f") + storing("f", "g")
    assert results(tmp_path, 2, small, large) == [0, 0]


def test_the_newest_version_and_target_are_taken():
    text = link(".version 7.0\n.target sm_52\n.address_size 64\n" + constant("f", 1), constant("g", 1))
    assert text.startswith(HEADER)
    assert text.count(".target") == 1


@pytest.mark.parametrize(
    ("units", "message"),
    [
        (
            [constant("f", 1), "\n" + constant("f", 2)],
            "unit1:5:33: error: 'f' is already defined on line 4 of unit0",
        ),
        ([constant("f", 1), ".extern .func f(.param .b32 x);"], "'f' differs from its definition"),
        ([".visible .global .u32 v;", ".extern .global .u64 v;"], "'v' differs from its definition"),
        ([".visible .global .u32 v;", ".extern .const .u32 v;"], "'v' differs from its definition"),
        ([".visible .global .u32 f;", declared("f")], "'f' differs from its definition"),
        ([declared("f") + storing("f"), constant("f", 1, "")], "'f' is used, but not defined"),
        ([".extern .global .u32 v;" + reading("f", "v"), ".global .u32 v;"], "'v' is used, but not defined"),
    ],
)
def test_what_cannot_be_linked_is_refused_with_its_place(units, message):
    assert message in link(*units)


LIBRARY = """
__device__ int calls;
__device__ __forceinline__ int inner(const int* p, int i) { return p[i]; }
__device__ int fetch(const int* p, int i) { ++calls; return inner(p, i); }
"""
PROGRAM = """
extern __device__ int calls;
__device__ int fetch(const int* p, int i);
extern "C" __global__ void k(int* p, int i) { p[0] = fetch(p, i) + 100 * calls; }
int main() { k<<<1, 1>>>(nullptr, 0); }
"""


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_run_links_a_program_and_names_lines_of_either_file(tmp_path, flag):
    (tmp_path / "library.cu").write_text(LIBRARY)
    (tmp_path / "program.cu").write_text(PROGRAM)
    app = build(tmp_path / "app", "program.cu", "library.cu", "-rdc=true", flag, cwd=tmp_path)
    numbers = np.array([1, 2], np.int32)
    assert run_once(app, "k", [numbers, 1], ["--grid", 1, "--block", 1])[1][0].tolist() == [102, 2]
    words = ["run", app, "k", "s32[2]", 2, "--grid", 1, "--block", 1, "--device", "cpu"]
    assert "library.cu:3)" in kernspect(*words, code=1).stderr

    kernspect("extract", app, "--kind", "ptx", "-o", tmp_path / "units")
    units = [path.read_text().partition(".version")[2] for path in sorted((tmp_path / "units").iterdir())]
    (tmp_path / "linked.ptx").write_text(link(*(".version" + unit for unit in units)))
    assert ptxas(tmp_path / "linked.ptx").returncode == 0


def test_run_takes_the_ptx_in_a_cubin(tmp_path):
    (tmp_path / "k.cu").write_text('extern "C" __global__ void k(int* p) { *p = 7; }')
    cubin = build(tmp_path / "k.cubin", tmp_path / "k.cu", "-cubin", "-lineinfo")
    assert run_once(cubin, "k", [np.zeros(1, np.int32)], ["--grid", 1])[1][0].tolist() == [7]
