"""Each of Python's protocols for arrays. The expected values are from DLPack's and Numba's specifications."""

import array
import ctypes
import os
import subprocess
import sys
from pathlib import Path

import kernspect
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build"))
SAXPY = kernspect.open(ROOT / "examples" / "saxpy.ptx")["saxpy"]  # its code reads f32
ADD = kernspect.open(ROOT / "examples" / "vector_add.ptx")["vector_add"]  # its sidecar declares f32
X = np.ones(4, "f4")
POINTER_OF = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor:
    """A DLPack producer that can claim another type, as (code, bits, lanes), another address, or a GPU."""

    def __init__(self, values, dtype=None, address=None, device=1):
        self.values, self.dtype, self.address, self.device = values, dtype, address, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None):
        self.told = stream
        capsule = self.values.__dlpack__()
        tensor = POINTER_OF(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + 8).value = self.device
        if self.dtype:
            ctypes.c_uint32.from_address(tensor + 20).value = (
                self.dtype[0] | self.dtype[1] << 8 | self.dtype[2] << 16
            )
        if self.address is not None:
            ctypes.c_void_p.from_address(tensor).value = self.address
        return capsule


class WithInterface:
    def __init__(self, values, **changes):
        self.values = values
        self.__array_interface__ = {**values.__array_interface__, **changes}


class OnGpu:
    def __init__(self, **changes):
        self.__cuda_array_interface__ = {
            "shape": (4,),
            "typestr": "<f4",
            "data": (1 << 50, False),
            "version": 3,
            **changes,
        }


@pytest.mark.parametrize(
    "values",
    [
        memoryview(X),
        memoryview(X).cast("B"),
        array.array("f", X),
        bytearray(X.tobytes()),
        (ctypes.c_float * 4)(*X),
        WithInterface(X),
        Tensor(X[:2], dtype=(2, 32, 2)),
    ],
    ids=["view", "bytes", "array", "bytearray", "ctypes", "interface", "lanes"],
)
def test_four_floats_are_found(values):
    assert ADD(values, X).tolist() == [2] * 4


def test_a_buffer_is_written_in_place_unless_it_is_read_only():
    y = array.array("f", X)
    SAXPY(4, 2, X, y, grid=1)
    assert y.tolist() == [3] * 4
    with pytest.raises(kernspect.Error, match="read-only"):
        SAXPY(4, 2, X, memoryview(y).toreadonly(), grid=1)


OTHER_NUMBERS = {
    "bf16": np.zeros(8, "V2"),
    "fp8": np.zeros(16, "V1"),
    "dlpack-e4m3": Tensor(np.zeros(16, "u1"), dtype=(10, 8, 1)),
    "dlpack-e8m0": Tensor(np.zeros(16, "u1"), dtype=(14, 8, 1)),
    "dlpack-bf16": Tensor(np.zeros(8, "u2"), dtype=(4, 16, 1)),
    "long-double": np.zeros(4, np.longdouble),
    "complex-f64": np.zeros(4, "c16"),
    "array-of-doubles": array.array("d", X),
}


@pytest.mark.parametrize("name", OTHER_NUMBERS)
def test_other_numbers_are_never_read_as_f32(name):
    with pytest.raises(kernspect.Error, match="holds"):
        ADD(OTHER_NUMBERS[name], X)
    with pytest.raises(kernspect.Error, match="holds"):
        SAXPY(4, 2, OTHER_NUMBERS[name], X.copy(), grid=1)


def test_records_and_complex_numbers_fit_only_where_no_type_is_declared():
    records = np.ones(2, "f4,f4")
    SAXPY(4, 2, X, records, grid=1)
    assert records.view("f4").tolist() == [3] * 4
    for values in (records, np.ones(2, "c8")):
        with pytest.raises(kernspect.Error, match=r"holds (records|complex)"):
            ADD(values, X)


def test_two_plain_bytes_fit_bf16(tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p) {}"
    )
    (tmp_path / "k.json").write_text('{"parameters": [{"is_pointer": true, "element_type": "bf16"}]}')
    kernel = kernspect.open(tmp_path / "k.ptx")["k"]
    kernel(np.zeros(2, "V2"), grid=1)
    with pytest.raises(kernspect.Error, match="holds f16"):
        kernel(np.zeros(2, "f2"), grid=1)


def test_an_empty_array_may_have_no_address():
    assert ADD(Tensor(X[:0], address=0), Tensor(X[:0], address=0)).tolist() == []


@pytest.mark.parametrize(
    "values", [np.ma.array(X, mask=[0, 1, 0, 0]), WithInterface(X, mask=X), OnGpu(mask=X)]
)
def test_a_mask_is_refused(values):
    with pytest.raises(kernspect.Error, match="argument 0: it has a mask"):
        ADD(values, X)


def on_the_double(statements, **settings):
    """Returns what the driver logs. It must be on the library path when the process starts."""
    script = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n{statements}"
    env = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "fake-cuda"), "FAKE_CUDA_LOG": "1", **settings}
    result = subprocess.run(
        [sys.executable, "-B", "-c", script], env=env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return [line.removeprefix("driver: ") for line in result.stderr.splitlines() if "stream" in line]


def launch_on(stream):
    return f"launch saxpy, cluster 1,1,1, carveout -1, grid 1,1,1, stream {stream}"


def test_a_dlpack_producer_is_told_the_stream():
    on_the_double("""
for given, told in [(77, 77), (0, 1), (None, 1)]:
    x = Tensor(X, device=2, address=1 << 50)
    SAXPY(0, 1, x, x, grid=1, stream=given)
    assert x.told == told
SAXPY(0, 1, x, OnGpu(stream=22), grid=1)
assert x.told == 22
""")


def test_a_launch_follows_every_stream_that_writes_its_arrays():
    both = on_the_double("SAXPY(0, 1, OnGpu(stream=11), OnGpu(stream=22), grid=1)")
    assert both[:2] == ["wait for stream 22", launch_on(11)]
    chosen = on_the_double("SAXPY(0, 1, OnGpu(stream=11), OnGpu(stream=11), grid=1, stream=77)")
    assert chosen[:2] == ["wait for stream 11", launch_on(77)]


def test_the_driver_says_which_gpu_has_an_array():
    on_the_double(
        """
SAXPY(0, 1, OnGpu(), OnGpu(), grid=1, device="cuda:1")
pytest.raises(ValueError, SAXPY, 0, 1, OnGpu(), OnGpu(), grid=1, device="cuda:0").match("cuda:0 and cuda:1")
pytest.raises(ValueError, SAXPY, 0, 1, OnGpu(), X, grid=1).match("on cpu and cuda:1")
""",
        FAKE_CUDA_POINTER_DEVICE="1",
    )
