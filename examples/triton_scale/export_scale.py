"""Writes scale.ptx and its sidecar into the folder `kernels`, from where launch.cpp takes them."""

from kernel import scale
from kernspect.triton import export

export(
    scale,
    "kernels",
    signature={"x": "*fp32", "factor": "fp32", "n": "i32"},
    constants={"BLOCK": 128},
    grid="cdiv(n, BLOCK)",
    shapes={"x": "[n]"},
)
