"""Arrays and buffers as tensor maps."""

import json
from pathlib import Path

import kernspect
import numpy as np
import pytest

PTX = (Path(__file__).parents[1] / "cases" / "tensor_map.ptx").read_bytes()
SHAPE = {"grid": 1, "block": 1}


def matrix():
    memory = np.arange(8 * 16 + 3, dtype="f4")
    return memory[-memory.ctypes.data % 16 // 4 :][: 8 * 16].reshape(8, 16)


def test_a_view_becomes_a_map_that_ends_where_the_view_does():
    view, out = matrix()[::2, 4:10], matrix()[:4]
    kernspect.open(PTX)["box"](out, kernspect.TensorMap(view, (8, 8)), 0, 0, **SHAPE)
    assert out.reshape(8, 8).tolist() == np.pad(view, ((0, 4), (0, 2))).tolist()


def test_a_sidecar_turns_a_buffer_into_a_map():
    sidecar = {"parameters": [{}, {"tensor_map": {"box": [8, 8], "shape": ["rows", "columns"]}}, {}, {}]}
    box = kernspect.open(PTX, sidecar=json.dumps(sidecar).encode())["box"]
    device, values = kernspect.Device("cpu"), matrix()
    out = device.zeros((8, 8), "f4")
    box(out, device.upload(values), **SHAPE)
    assert out.read().tolist() == values[:, :8].tolist()


def test_what_no_map_can_describe_is_refused():
    box, out = kernspect.open(PTX)["box"], matrix()[:4]
    for view, message in [
        (matrix().T, "last axis must be contiguous"),
        (matrix()[:, 1:], "no multiple of 16"),
    ]:
        with pytest.raises(kernspect.Error, match=message):
            box(out, kernspect.TensorMap(view, (8, 8)), 0, 0, **SHAPE)
    with pytest.raises(ValueError, match="one to five"):
        kernspect.TensorMap(out, ())
