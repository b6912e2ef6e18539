"""Triton kernels for triton_race.py.

`export JOB FOLDER` writes the PTX of one, and `interpret JOB FOLDER` times Triton's interpreter on it.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import triton
import triton.language as tl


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


@dataclass
class Job:
    kernel: Any
    inputs: str  # a letter for each
    axes: int  # of the grid
    tile: int
    depth: int


JOBS = {
    "matmul_64": Job(matmul, "ab", 2, 64, 32),
    "matmul_128": Job(matmul, "ab", 2, 128, 32),
    "attention": Job(attention, "abc", 1, 64, 64),
}


def export(job: Job, folder: Path) -> None:
    from kernspect.triton import export

    signature = dict.fromkeys([*job.inputs, "out"], "*fp16:16") | {"size": "i32:16"}
    rules: dict[str, Any] = {"grid": [f"size / {job.tile}"] * job.axes, "shapes": {"out": "same"}}
    constants = {"TILE": job.tile, "DEPTH": job.depth}
    export(job.kernel, folder, signature=signature, constants=constants, name="k", **rules)


def pointer_to(array: Any) -> Any:
    """What the interpreter makes of a PyTorch tensor, which saves installing PyTorch."""
    from triton.runtime.interpreter import TensorHandle

    kind = tl.pointer_type(tl.float16)
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), kind), kind)


def interpret(job: Job, folder: Path) -> None:
    arrays = [np.load(folder / f"{name}.npy") for name in job.inputs]
    arrays.append(np.zeros_like(arrays[0]))
    size = len(arrays[0])
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job.kernel[(size // job.tile,) * job.axes](
            *map(pointer_to, arrays), tl.constexpr(size), job.tile, job.depth
        )
        times.append(1000 * (time.perf_counter() - start))
    np.save(folder / "theirs.npy", arrays[-1])
    print(min(times))


if __name__ == "__main__":
    {"export": export, "interpret": interpret}[sys.argv[1]](JOBS[sys.argv[2]], Path(sys.argv[3]))
