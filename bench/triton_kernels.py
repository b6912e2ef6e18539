"""`JOB COUNT` launches a kernel so many times, checks its result, and prints the times for clients.py."""

import importlib
import json
import os
import sys
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import triton
import triton.language as tl

tensors = importlib.import_module("tensors")  # from tests/clients


@triton.jit  # type: ignore[untyped-decorator]
def add(a, b, out, size, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    is_inside = index < size * BLOCK
    tl.store(out + index, tl.load(a + index, is_inside) + tl.load(b + index, is_inside), is_inside)


@triton.jit  # type: ignore[untyped-decorator]
def softmax(a, out, size, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(a + index)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + index, weights / tl.sum(weights, 0))


@triton.jit  # type: ignore[untyped-decorator]
def matmul(a, b, out, size, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, size, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        from_a = tl.load(a + rows[:, None] * size + inner[None, :])
        from_b = tl.load(b + inner[:, None] * size + columns[None, :])
        sums = tl.dot(from_a, from_b, sums)
    tl.store(out + rows[:, None] * size + columns[None, :], sums.to(tl.float16))


@triton.jit  # type: ignore[untyped-decorator]
def attention(a, b, c, out, size, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    """One head, with the queries in `a`, the keys in `b` and the values in `c`, and a softmax as it goes."""
    features = tl.arange(0, DEPTH)[None, :]
    own = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None] * DEPTH + features
    queries = tl.load(a + own)
    highest = tl.full((TILE,), float("-inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    sums = tl.zeros((TILE, DEPTH), tl.float32)
    for first in range(0, size, TILE):
        others = (first + tl.arange(0, TILE))[:, None] * DEPTH + features
        scores = tl.dot(queries, tl.trans(tl.load(b + others)))
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp(scores - higher[:, None])
        fading = tl.exp(highest - higher)
        total = total * fading + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.float16), tl.load(c + others), sums * fading[:, None])
        highest = higher
    tl.store(out + own, (sums / total[:, None]).to(tl.float16))


def weigh(scores: Any) -> Any:
    return np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


class Job(NamedTuple):
    kernel: Any
    shape: tuple[int, int, int]  # of its inputs together
    dtype: str
    grid: tuple[int, ...]
    constants: tuple[int, ...]
    reference: Callable[..., Any]


JOBS = {
    "add": Job(add, (2, 512, 1024), "f4", (512,), (1024,), np.add),
    "softmax": Job(softmax, (1, 512, 1024), "f4", (512,), (1024,), weigh),
    "matmul_64": Job(matmul, (2, 512, 512), "f2", (8, 8), (64, 32), np.matmul),
    "matmul_128": Job(matmul, (2, 512, 512), "f2", (4, 4), (128, 32), np.matmul),
    "attention": Job(attention, (3, 1024, 64), "f2", (16,), (64, 64), lambda q, k, v: weigh(q @ k.T) @ v),
}


def pointer_to(array: Any) -> Any:
    """What the interpreter makes of a PyTorch tensor, which saves installing PyTorch."""
    from triton.runtime.interpreter import TensorHandle

    kind = tl.pointer_type(getattr(tl, array.dtype.name))
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), kind), kind)


def main(job: Job, count: int) -> None:
    inputs = np.random.default_rng(0).uniform(-1, 1, job.shape).astype(job.dtype)
    arrays = [tensors.aligned(each) for each in (*inputs, np.zeros_like(inputs[0]))]
    size = job.shape[1]
    if "TRITON_INTERPRET" in os.environ:
        arguments = [*map(pointer_to, arrays), tl.constexpr(size)]
    else:
        arguments = [*map(tensors.tensor, arrays), size]
    seconds = timeit.repeat(lambda: job.kernel[job.grid](*arguments, *job.constants), number=1, repeat=count)
    expected = job.reference(*inputs.astype("f8"))
    np.testing.assert_allclose(arrays[-1], expected, rtol=1e-3, atol=1e-3 if job.dtype == "f2" else 1e-7)
    print(json.dumps([1000 * each for each in seconds]))


if __name__ == "__main__":
    main(JOBS[sys.argv[1]], int(sys.argv[2]))
