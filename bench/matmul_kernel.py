"""A Triton matmul. `export FOLDER` writes its PTX, and `interpret FOLDER` times Triton's interpreter."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import triton
import triton.language as tl

TILE = 64


@triton.jit  # type: ignore[untyped-decorator]
def matmul(a, b, c, size, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, size, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        from_a = tl.load(a + rows[:, None] * size + inner[None, :])
        from_b = tl.load(b + inner[:, None] * size + columns[None, :])
        sums = tl.dot(from_a, from_b, sums)
    tl.store(c + rows[:, None] * size + columns[None, :], sums.to(tl.float16))


def export(folder: Path) -> None:
    from kernspect.triton import export

    signature = {"a": "*fp16:16", "b": "*fp16:16", "c": "*fp16:16", "size": "i32:16"}
    rules: dict[str, Any] = {"grid": [f"size / {TILE}"] * 2, "shapes": {"c": "same"}}
    export(matmul, folder, signature=signature, constants={"TILE": TILE, "DEPTH": 32}, **rules)


def pointer_to(array: Any) -> Any:
    """What the interpreter makes of a PyTorch tensor, which saves installing PyTorch."""
    from triton.runtime.interpreter import TensorHandle

    kind = tl.pointer_type(tl.float16)
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), kind), kind)


def interpret(folder: Path) -> None:
    a, b = np.load(folder / "a.npy"), np.load(folder / "b.npy")
    c = np.zeros_like(a)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        matmul[len(a) // TILE, len(a) // TILE](*map(pointer_to, (a, b, c)), tl.constexpr(len(a)), TILE, 32)
        times.append(1000 * (time.perf_counter() - start))
    np.save(folder / "theirs.npy", c)
    print(min(times))


if __name__ == "__main__":
    {"export": export, "interpret": interpret}[sys.argv[1]](Path(sys.argv[2]))
