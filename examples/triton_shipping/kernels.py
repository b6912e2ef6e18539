"""Exports a layer norm and an attention kernel, in two variants each. launch.cpp then needs no Python.

python examples/triton_shipping/kernels.py out
"""

import sys

import triton
import triton.language as tl
from kernspect.triton import export_configs


@triton.autotune(
    [triton.Config({"ROWS": 1}, num_warps=2), triton.Config({"ROWS": 4}, num_warps=4)], key=["n"]
)  # type: ignore[untyped-decorator]
@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def layer_norm(x, out, m, n, x_step, ROWS: tl.constexpr, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    columns = tl.arange(0, BLOCK)[None, :]
    is_inside = (rows < m) & (columns < n)
    values = tl.load(x + rows * x_step + columns, is_inside, 0.0)
    centred = tl.where(is_inside, values - tl.sum(values, 1, keep_dims=True) / n, 0.0)
    variance = tl.sum(centred * centred, 1, keep_dims=True) / n
    tl.store(out + rows * n + columns, centred / tl.sqrt(variance + 1e-5), is_inside)


@triton.autotune(
    [triton.Config({"TILE": 16}, num_warps=1), triton.Config({"TILE": 32}, num_warps=2)], key=["n"]
)  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def attention(q, k, v, out, n, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    features = tl.arange(0, DEPTH)[None, :]
    own = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None] * DEPTH + features
    queries = tl.load(q + own)
    highest = tl.full((TILE,), float("-inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    sums = tl.zeros((TILE, DEPTH), tl.float32)
    for first in range(0, n, TILE):
        others = (first + tl.arange(0, TILE))[:, None] * DEPTH + features
        scores = tl.dot(queries, tl.trans(tl.load(k + others)))
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp(scores - higher[:, None])
        fading = tl.exp(highest - higher)
        total = total * fading + tl.sum(weights, 1)
        sums = tl.dot(weights, tl.load(v + others), sums * fading[:, None])
        highest = higher
    tl.store(out + own, sums / total[:, None])


if __name__ == "__main__":
    export_configs(
        layer_norm,
        sys.argv[1],
        signature={"x": "*fp32", "out": "*fp32", "m": "i32", "n": "i32", "x_step": "i32"},
        constants={"BLOCK": 128},
        grid=lambda meta: (triton.cdiv(meta["m"], meta["ROWS"]),),
        shapes={"x": "[m, n]", "out": "[m, n]"},
        strides={"x": ["x_step", 1]},
    )
    tensors = ("q", "k", "v", "out")
    export_configs(
        attention,
        sys.argv[1],
        signature={**dict.fromkeys(tensors, "*fp32:16"), "n": "i32"},
        constants={"DEPTH": 16},
        grid="n / TILE",
        shapes=dict.fromkeys(tensors, "[n, DEPTH]"),
        requires="n % TILE == 0",
    )
