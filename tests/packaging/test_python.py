"""The Python package, as installed from its wheel."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import kernspect
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SAXPY = kernspect.open(ROOT / "examples" / "saxpy.ptx")["saxpy"]
ADD = kernspect.open(ROOT / "examples" / "vector_add.ptx")["vector_add"]
X = np.arange(6, dtype="f4")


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
    SAXPY(6, 2, wrap(y), X.copy(), grid=1)
    with pytest.raises(kernspect.Error, match=r"argument 3 \(param_3\) is read-only"):
        SAXPY(6, 2, X, wrap(y), grid=1)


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
    with pytest.warns(UserWarning, match="holds s32"):
        SAXPY(6, 2, X.astype("i4"), X.copy(), grid=1)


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


def test_a_gpu_array_goes_to_the_gpu():
    script = f"""
import kernspect, numpy as np, pytest
class OnGpu:
    __cuda_array_interface__ = {{"shape": (4,), "typestr": "<f4", "data": (1 << 50, False), "version": 3}}
saxpy = kernspect.open({str(ROOT / "examples" / "saxpy.ptx")!r})["saxpy"]
saxpy(0, 1, OnGpu(), OnGpu(), grid=1)
pytest.raises(ValueError, saxpy, 0, 1, OnGpu(), np.zeros(4, "f4"), grid=1).match("on cpu and cuda")
"""
    settings = {**os.environ, "LD_LIBRARY_PATH": str(ROOT / "build" / "fake-cuda"), "FAKE_CUDA_LOG": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script], env=settings, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr.count("driver: launch saxpy")) == (0, 1), result.stderr


def test_the_manuals_python(monkeypatch):
    monkeypatch.chdir(ROOT)
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    blocks = [block for page in pages for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)]
    assert blocks
    for block in blocks:
        exec(block, {})
