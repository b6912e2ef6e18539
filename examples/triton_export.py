"""Ships a Triton kernel without Python.

python examples/triton_export.py out
kernspect run out/softmax.ptx softmax x=x.npy cols=781 --save out=probabilities.npy
"""

import sys

import triton
import triton.language as tl
from kernspect.triton import export


@triton.jit  # type: ignore[untyped-decorator]
def softmax(x: tl.tensor, out: tl.tensor, cols: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0) * cols + column
    values = tl.load(x + place, column < cols, float("-inf"))
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + place, weights / tl.sum(weights, 0), column < cols)


if __name__ == "__main__":
    path = export(
        softmax,
        sys.argv[1],
        signature={"x": "*fp32:16", "out": "*fp32:16", "cols": "i32"},
        constants={"BLOCK": 1024},
        grid="x.shape[0]",
        requires="cols <= BLOCK",
        shapes={"x": "[N, cols]", "out": "same"},
    )
    print(path)
