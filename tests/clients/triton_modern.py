"""Triton's kernels for KERNSPECT_GPU, which is sm_90 or later. test_triton.py runs this file."""

import json
import os

import kernspect
import numpy as np
import pytest
import triton
import triton.language as tl
from kernspect.triton import export
from tensors import aligned, tensor
from triton.tools.tensor_descriptor import TensorDescriptor

M, N, K = 100, 80, 208
GRID = (2, 2)
ARCH = int(os.environ["KERNSPECT_GPU"].removeprefix("sm_"))


@triton.jit
def described(a, b, c, k):
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    sums = tl.zeros((64, 64), tl.float32)
    for first in range(0, k, 64):
        sums = tl.dot(a.load([row, first]), b.load([first, column]), sums)
    c.store([row, column], sums.to(tl.float16))


@triton.jit
def pointed(a, b, c, k):
    index = tl.arange(0, 64)
    sums = tl.zeros((64, 64), tl.float32)
    for first in range(0, k, 64):
        left = tl.load(a + index[:, None] * k + first + index[None, :])
        sums = tl.dot(left, tl.load(b + (first + index[:, None]) * 64 + index[None, :]), sums)
    tl.store(c + index[:, None] * 64 + index[None, :], sums.to(tl.float16))


def matrices(m=M, n=N, k=K):
    generator = np.random.default_rng(0)
    return [aligned(generator.uniform(-1, 1, shape).astype("f2")) for shape in ((m, k), (k, n), (m, n))]


def assert_product(a, b, c):
    np.testing.assert_allclose(c, a.astype("f8") @ b.astype("f8"), rtol=1e-3, atol=1e-3)


def launch_described(arrays):
    return described[GRID](*(TensorDescriptor.from_tensor(tensor(each), [64, 64]) for each in arrays), K)


def test_descriptors_from_the_host():
    arrays = matrices()
    assert "cp.async.bulk.tensor" in launch_described(arrays).asm["ptx"]
    assert_product(*arrays)


def test_an_export_with_descriptors_takes_plain_arrays(tmp_path):
    signature = {**dict.fromkeys("abc", "tensordesc<fp16[64,64]>"), "k": "i32"}
    grid = ["cdiv(c_shape_0, 64)", "cdiv(c_shape_1, 64)"]
    path = export(described, tmp_path, signature=signature, grid=grid, arch=ARCH)
    arrays = matrices()
    kernspect.open(path)["described"](*arrays, K)
    assert_product(*arrays)


def test_tritons_own_files_describe_the_maps_too(tmp_path):
    compiled = launch_described(matrices())
    for kind in ("ptx", "ttir"):
        (tmp_path / f"described.{kind}").write_text(compiled.asm[kind])
    (tmp_path / "described.json").write_text(json.dumps(compiled.metadata._asdict(), default=vars))
    arrays = matrices()
    kernspect.open(tmp_path / "described.ptx")["described"](*arrays, K, grid=GRID)
    assert_product(*arrays)


def test_only_triton_3_6_leaves_out_the_proxy_fence():
    arrays = matrices(64, 64, 256)
    if triton.__version__.startswith("3.6."):
        with pytest.raises(kernspect.Error, match="no proxy fence"):
            pointed[(1,)](*map(tensor, arrays), 256)
    else:
        pointed[(1,)](*map(tensor, arrays), 256)
    assert_product(*arrays)
