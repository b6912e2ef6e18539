"""Structs and variables from Python. The kernels show what they really read."""

import ctypes
import dataclasses
import enum
import gc
import os
import shutil
import struct
import subprocess
import time
import warnings
import weakref
from pathlib import Path
from typing import NamedTuple

import kernspect
import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[1] / "runtime" / "members.cu"
NVCC = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
ONE = {"grid": 1, "block": 1, "device": "cpu"}
SHOWN = [-7, 3, 6, 1, 5, -1000, 1.5, 1, 3, -2, 0.25, 255, 9]

pytestmark = pytest.mark.skipif(NVCC is None, reason="nvcc is not available")


class Mode(enum.Enum):
    FAST = 6


@dataclasses.dataclass
class View:
    gain: float
    n: int
    data: object


class ViewTuple(NamedTuple):
    n: int
    data: object
    gain: float


class Cell(ctypes.Structure):
    _fields_ = (("weight", ctypes.c_short), ("value", ctypes.c_double))


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("members")
    for name, flags in {"bare": [], "typed": ["-G"]}.items():
        subprocess.run(
            [os.environ["CUDACXX"], "-arch=sm_80", "-ptx", *flags, SOURCE, "-o", folder / f"{name}.ptx"],
            check=True,
        )
    return folder


@pytest.fixture
def typed(builds):
    return kernspect.open(builds / "typed.ptx")


def mixed(**changes):
    return {
        **{"id": -7, "tag": 3, "mode": "Fast", "flag": True, "low": 5, "wide": -1000, "real": 1.5},
        **{"wind": (1, 2, 3), "cells": [{}, {"value": 0.25, "weight": -2}], "grid": [[1, 2], [255, 4]]},
        **{"inputs": [None, np.array([9, 8], "f4")], "out": None},
        **changes,
    }


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"mode": Mode.FAST, "id": np.int32(-7), "cells": [Cell(), Cell(-2, 0.25)]},
        {"wind": np.array([1, 2, 3], "f4"), "grid": np.array([[1, 2], [255, 4]], "u1")},
        {"cells": [{}, np.array((0.25, -2), [("value", "f8"), ("weight", "i2")])]},
    ],
)
def test_the_kernel_reads_each_member_of_a_dict(typed, changes):
    out = np.zeros(13)
    typed["from_parameter"](mixed(out=out, **changes), **ONE)
    assert out.tolist() == SHOWN


def record(data):
    value = np.zeros((), [("gain", "f4"), ("n", "u4"), ("data", "O")])
    value["gain"], value["n"], value["data"][()] = 3, 2, data
    return value


@pytest.mark.parametrize(
    "make",
    [
        lambda data: View(3, 2, data),
        lambda data: ViewTuple(2, data, 3),
        lambda data: [data, 2, 3],
        lambda data: {0: data, 8: 2, 12: 3},
        lambda data: kernspect.Struct((0, bytes(12) + np.float32(3).tobytes()), (0, data), ("n", 2)),
        record,
        lambda data: record(data)[()],
        lambda data: record(data).reshape(1),
    ],
)
def test_every_form_gives_the_same_launch(typed, make):
    data = np.ones((2, 4), "f4")
    typed["scale"](make(data), grid=1, block=4)
    assert data[:, 0].tolist() == [3, 3]


def test_a_record_goes_by_its_names_where_the_fields_are_known_and_else_as_bytes(builds, typed):
    device = kernspect.Device("cpu")
    data = device.upload(np.ones(4, "f4"))
    swapped = np.array((data.address, 3, 1), [("data", "u8"), ("gain", "f4"), ("n", "u4")])[()]
    typed["scale"](swapped, grid=1, block=1, device=device)
    bare = kernspect.open(builds / "bare.ptx")["scale"]
    bare(np.array((data.address, 1, 5), "u8,u4,f4")[()], grid=1, block=1, device=device)
    bare({0: data, 8: np.uint32(1), 12: np.float32(2)}, grid=1, block=1)
    assert data.read()[0] == 30


def test_a_vector_or_an_enum_may_be_a_whole_parameter(typed):
    out = np.zeros(1, "f4")
    typed["by_value"](np.array([1, 2, 3], "f4"), "Slow", out, **ONE)
    assert out[0] == 10
    typed["by_value"](out=out, mode=Mode.FAST, wind=[0, 4, 0], **ONE)
    assert out[0] == 24


def test_a_wrong_member_is_refused_by_name(typed):
    data = np.ones((2, 4), "f4")
    cycle = []
    cycle += [cycle, cycle]
    for value, message in [
        (View(1, 2, data.astype("f8")), r"\(view.data\) holds f64"),
        (View(np.float64(1), 2, data), r"\(view.gain\) must be a scalar"),
        (View(1, 2, np.broadcast_to(data, (2, 4))), r"\(view.data\) is read-only"),
        (View(1, 2, data[:, ::2]), r"argument 0.data: it is not contiguous"),
        (View(1, 3, data), r"`view.data\[2\]`"),
        (View(1, object(), data), r"argument 0.n: a object is no number"),
        ({"data": data, 1.5: 1}, "a key must be"),
        (cycle, "it holds itself"),
    ]:
        with pytest.raises(kernspect.Error, match=message):
            typed["scale"](value, grid=1, block=4)
    assert (data == 1).all()


@pytest.mark.parametrize("build", ["bare", "typed"])
def test_a_stale_pointer_is_refused_unless_another_argument_can_turn_its_use_off(builds, build):
    kernel, device = kernspect.open(builds / f"{build}.ptx")["optional"], kernspect.Device("cpu")
    out, live = device.zeros(1, "f4"), device.upload(np.array([3], "f4"))
    freed = device.zeros(1, "f4").address

    def launch(mask, either):
        kernel(struct.pack("QQQ?i", out.address, mask, either, False, 1), grid=1, block=1, device=device)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        launch(0, live.address)
    with pytest.warns(UserWarning, match="has been freed"):
        launch(freed, live.address)
    assert out.read()[0] == 3
    with pytest.raises(
        kernspect.Error, match=r"(o.either|param_0\+16)\) is 0x\w+, which is in a buffer that has been freed"
    ):
        launch(0, freed)


def test_a_stream_keeps_the_arrays_of_a_struct(typed):
    out = np.zeros(13)
    with kernspect.Stream("cpu") as stream:
        value = mixed(out=out)
        inputs = weakref.ref(value["inputs"][1])
        typed["from_parameter"](value, grid=1, block=1, stream=stream)
        del value
        assert inputs() is not None
    assert out.tolist() == SHOWN


def test_a_variable_is_read_back_and_keeps_its_arrays_until_it_is_set_again(typed):
    kernel, out, value = typed["from_variable"], np.zeros(13), mixed()
    inputs = weakref.ref(value["inputs"][1])
    kernel.set_variable("fx::settings", value, "cpu")
    del value
    settings = kernel.get_variable("settings", "cpu")
    assert (settings["wide"], settings["flag"], settings["wind"]) == (-1000, True, {"x": 1, "y": 2, "z": 3})
    assert settings["grid"].tolist() == [[1, 2], [255, 4]]
    kernel.set_variable("settings", settings | {"id": 4}, "cpu")
    kernel.set_variable("settings.low", 2, "cpu")
    kernel.set_variable("table", np.ones((2, 3), "f4"), "cpu")
    gc.collect()
    kernel(out, **ONE)
    assert out.tolist() == [4, *SHOWN[1:4], 2, *SHOWN[5:]]
    assert (kernel.get_variable("counter", "cpu"), kernel.get_variable("table[1][2]", "cpu")) == (6, 7)
    kernel.set_variable("settings.inputs[1]", None, "cpu")
    assert inputs() is None


def test_a_file_lists_its_variables(typed):
    found = {each["demangled"] or each["name"]: (each["space"], each["size"]) for each in typed.variables}
    assert (found["counter"], found["table"], found["fx::settings"][0]) == (
        ("global", 4),
        ("global", 24),
        "constant",
    )


def test_a_watcher_compiles_source_with_the_loaders_macros_and_headers(tmp_path):
    (tmp_path / "include").mkdir()
    header = tmp_path / "include" / "rule.h"
    header.write_text("#define RULE(x) (x * GAIN)")
    (tmp_path / "k.cu").write_text(
        '#include "rule.h"\n__constant__ int* source;\n__global__ void k(int* out) { *out = RULE(*source); }'
    )
    loader = kernspect.Loader(include_folders=[header.parent], definitions=["GAIN=7"])
    watcher = kernspect.Watcher(tmp_path / "k.cu", "cpu", settle_ms=1, loader=loader)
    out = np.zeros(1, "i4")
    watcher["k"].set_variable("source", np.array([6], "i4"))
    watcher["k"](out, grid=1, block=1)
    assert out[0] == 42
    header.write_text("#define RULE(x) (x + GAIN)")
    deadline = time.monotonic() + 120
    while not watcher.poll() and time.monotonic() < deadline:
        time.sleep(0.01)
    watcher["k"](out, grid=1, block=1)
    assert out[0] == 13
