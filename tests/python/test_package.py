"""The Python package, from the build tree or as installed from its wheel."""

import io
import os
import pickle
import re
import signal
import sys
import threading
import zipfile
from pathlib import Path

import kernspect
import numpy as np
import pytest
from support import tool

ROOT = Path(__file__).resolve().parents[2]
SAXPY = kernspect.open(ROOT / "examples" / "saxpy.ptx")["saxpy"]
ADD = kernspect.open(ROOT / "examples" / "vector_add.ptx")["vector_add"]
X = np.arange(6, dtype="f4")
HEADER = b".version 8.0\n.target sm_80\n.address_size 64\n"


def kernel_of(text, **options):
    return kernspect.open(HEADER + text.encode(), **options)["k"]


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDlpack], ids=["numpy", "dlpack"])
def test_arrays_are_used_in_place_and_checked(wrap):
    y = np.ones(8, "f4")
    assert SAXPY(6, 2, wrap(X), wrap(y[1:7]), grid=1, block=8) is None
    assert y.tolist() == [1, 1, 3, 5, 7, 9, 11, 1]
    with pytest.raises(ValueError, match="argument 3: it is not contiguous"):
        SAXPY(4, 2, wrap(X), wrap(y[::2]), grid=1)
    with pytest.raises(kernspect.Error, match=r"argument 0 \(A\) holds f64"):
        ADD(wrap(np.zeros(6)), X)
    y.flags.writeable = False
    # NumPy 1 does not export a read-only array through DLPack.
    read_only = wrap(y) if np.lib.NumpyVersion(np.__version__) >= "2.1.0" else y
    SAXPY(6, 2, read_only, X.copy(), grid=1)
    with pytest.raises(kernspect.Error, match=r"argument 3 \(param_3\) is read-only"):
        SAXPY(6, 2, X, read_only, grid=1)


def test_an_output_with_a_rule_is_returned():
    for result in (ADD(X.reshape(2, 3), X), ADD(B=X, A=X.reshape(2, 3))):
        assert (result.dtype, result.tolist()) == (X.dtype, [[0, 2, 4], [6, 8, 10]])


def test_wrong_scalars_are_refused_and_doubts_warn():
    with pytest.raises(kernspect.Error, match="scalar of type f64") as refusal:
        SAXPY(6, np.float64(2), X, X.copy(), grid=1)
    assert refusal.value.code == "parameter_mismatch"
    with pytest.raises(kernspect.Error, match="out of range"):
        SAXPY(2**32, 2, X, X.copy(), grid=1)
    with pytest.raises(TypeError, match="argument 2: a list"):
        SAXPY(6, 2, [1.0], X.copy(), grid=1)
    with pytest.raises(ValueError, match="the grid must be"):
        SAXPY(6, 2, X, X.copy(), grid=1.5)
    for wrong in ("i4", "f8"):
        with pytest.raises(kernspect.Error, match=r"holds (s32|f64)"):
            SAXPY(6, 2, X.astype(wrong), X.copy(), grid=1)
    with pytest.warns(UserWarning, match="complex numbers"):
        SAXPY(6, 2, X.astype("c8"), X.copy(), grid=1)


def test_reflection_and_reprs():
    binary = kernspect.open((ROOT / "tests" / "fixtures" / "saxpy.o").read_bytes())
    assert (list(binary), len(binary.signatures), binary.find("saxpy", "H100").target) == (
        ["saxpy"],
        3,
        "sm_90",
    )
    assert repr(ADD) == "<kernspect.Kernel vector_add(in f32* A, in f32* B, out f32* C, s32 n)>"
    with pytest.raises(kernspect.Error, match="did you mean 'saxpy'"):
        binary["saxpi"]


def test_a_launch_lets_other_threads_run():
    # The kernel raises one flag and waits for another, which only Python can raise.
    wait = kernspect.open(b""".version 8.0\n.target sm_80\n.address_size 64
        .entry wait(.param .u64 flags) { .reg .b64 %a; .reg .b32 %v; .reg .pred %p; ld.param.u64 %a, [flags];
        st.volatile.u32 [%a], 1; L: ld.volatile.u32 %v, [%a+4]; setp.eq.u32 %p, %v, 0; @%p bra L; }""")[
        "wait"
    ]
    flags = np.zeros(2, "u4")

    def answer():
        while flags[0] == 0:
            pass
        flags[1] = 1

    threading.Thread(target=answer, daemon=True).start()
    wait(flags, grid=1, block=1, timeout=60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shared": -1}, "shared must be a whole number"),
        ({"threads": "two"}, "threads must be a whole number"),
        ({"timeout": float("nan")}, "timeout must be a number of seconds"),
        ({"block": (1, None)}, "the block must be"),
        ({"engine": "fast"}, "engine must be one of"),
        ({"stream": 7}, "stream is a CUDA stream"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(kernspect.Error, match=message):
        SAXPY(6, 2, X, X.copy(), grid=1, **options)


def test_a_keyword_that_is_an_option_and_a_parameter_is_refused():
    store = kernel_of(
        """.entry k(.param .u64 out, .param .u32 threads) { .reg .b64 %a; .reg .b32 %v;
        ld.param.u64 %a, [out]; ld.param.u32 %v, [threads]; st.global.u32 [%a], %v; }"""
    )
    out = np.zeros(1, "u4")
    with pytest.raises(TypeError, match="'threads' is both a launch option and a parameter"):
        store(out, threads=4, grid=1)
    store(out, np.uint32(7), threads=4, grid=1)
    assert out[0] == 7


def test_the_cpu_can_be_a_gpu_that_refuses_a_cooperative_grid():
    y = np.zeros_like(X)
    SAXPY(6, 2.0, X, y, grid=216, block=1024, cooperative=True, device="cpu:A100")
    assert (y == 2 * X).all()
    with pytest.raises(kernspect.Error, match="holds at most 216"):
        SAXPY(6, 2.0, X, y, grid=217, block=1024, cooperative=True, device="cpu:A100")


def test_an_overrun_into_the_next_slice_names_both():
    both = np.zeros(8, "f4")
    with pytest.raises(kernspect.Error, match=r"past the end of `param_2` .*; that is in `param_3`"):
        SAXPY(5, 2.0, both[:3], both[3:], grid=1, block=32)


def test_a_fault_is_a_finding():
    with pytest.raises(kernspect.Error) as fault:
        SAXPY(7, 2, X, X.copy(), grid=1, block=8)
    (finding,) = pickle.loads(pickle.dumps(fault.value)).findings
    assert (finding["kind"], fault.value.errors[0]["code"]) == ("out_of_bounds", "kernel_fault")
    assert (finding["places"][0]["block"], finding["places"][0]["thread"]) == ([0, 0, 0], [6, 0, 0])


def test_a_sidecars_warning_is_a_warning(tmp_path):
    (tmp_path / "k.ptx").write_bytes(HEADER + b".entry k() { ret; }")
    (tmp_path / "k.json").write_text('{"paramters": []}')
    with pytest.warns(UserWarning, match='did you mean "parameters"') as caught:
        kernspect.open(tmp_path / "k.ptx")["k"](grid=1)
    assert [each.filename for each in caught] == [__file__]


def test_the_loaders_options_hold_for_a_launch():
    with pytest.raises(kernspect.Error) as refusal:
        kernel_of(".entry k() { ret; }", max_shared=1024)(grid=1, shared=40000)
    assert refusal.value.code == "limit_exceeded"


def test_each_opening_has_its_own_variables():
    path = ROOT / "tests" / "cases" / "launch-faults" / "counter.ptx"
    first, second, out = kernspect.open(path), kernspect.open(path), np.zeros(3, "u4")
    for index, binary in enumerate([first, first, second]):
        binary["counter"](out[index:], grid=1, block=1)
    assert out.tolist() == [1, 2, 1]


def test_ctrl_c_stops_a_kernel_and_printf_goes_to_sys_stdout(monkeypatch):
    spin = kernel_of(
        """.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a); .global .b8 text[] = {120, 0};
        .entry k() { .reg .b64 %a; .reg .b32 %r; mov.u64 %a, text; call (%r), vprintf, (%a, 0); L: bra L; }"""
    )
    printed = []

    class InterruptsOnOutput:
        def write(self, text):
            if text:
                printed.append(text)
                os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(sys, "stdout", InterruptsOnOutput())
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        spin(grid=1, block=1)
    signal.signal(signal.SIGINT, previous)
    assert printed == ["x"]


def test_questions_about_a_release():
    path = ROOT / "tests" / "fixtures" / "saxpy.o"
    binary = kernspect.open(path)
    assert (len(binary), "open" in dir(kernspect)) == (1, True)
    assert binary.compat("H100")["gpus"][0]["kernels"]["native"] == 1
    assert binary.compat("H100", driver="12.2")["gpus"][0]["kernels"]["none"] == 1
    assert binary.size()["document"] == "size"
    assert kernspect.diff(path, path)["changes"] == []
    assert [len(kernspect.open(path, image=image).signatures) for image in (0, None)] == [1, 3]


@pytest.mark.parametrize("needs_nvcc", [False, True])
def test_the_manuals_python(needs_nvcc, monkeypatch):
    if needs_nvcc:
        tool("nvcc")
    monkeypatch.chdir(ROOT)
    pages = [ROOT / "README.md", *(each for each in (ROOT / "docs").glob("*.md") if each.stem != "triton")]
    blocks = [block for page in pages for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)]
    chosen = [block for block in blocks if ('.cu"' in block) == needs_nvcc]
    assert chosen
    for block in chosen:
        exec(block, {})


def test_a_sidecar_comes_from_memory_alone_or_in_a_wheel():
    code, sidecar = ((ROOT / "examples" / f"vector_add.{kind}").read_bytes() for kind in ("ptx", "json"))
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in {"new/k.ptx": code, "new/k.json": sidecar, "old/k.ptx": code}.items():
            archive.writestr(name, content)
    for binary in (kernspect.open(code, sidecar=sidecar), kernspect.open(wheel.getvalue(), file="new/*")):
        assert binary["vector_add"](X, X).tolist() == (2 * X).tolist()
    with pytest.raises(kernspect.Error, match="belongs to one binary"):
        kernspect.open(wheel.getvalue(), sidecar=sidecar)
