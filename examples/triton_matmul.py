"""Exports two matrix products for an H100: one that takes pointers, and one that takes tensor descriptors."""

import sys

import triton
import triton.language as tl
from kernspect.triton import export


@triton.jit
def by_pointers(a, b, c, k):  # type: ignore[no-untyped-def]
    index = tl.arange(0, 64)
    sums = tl.zeros((64, 64), tl.float32)
    for first in range(0, k, 64):
        left = tl.load(a + index[:, None] * k + first + index[None, :])
        right = tl.load(b + (first + index[:, None]) * 64 + index[None, :])
        sums = tl.dot(left, right, sums)
    tl.store(c + index[:, None] * 64 + index[None, :], sums)


@triton.jit
def by_descriptors(a, b, c, k):  # type: ignore[no-untyped-def]
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    sums = tl.zeros((64, 64), tl.float32)
    for first in range(0, k, 64):
        sums = tl.dot(a.load([row, first]), b.load([first, column]), sums)
    c.store([row, column], sums)


pointers = {"a": "*fp16:16", "b": "*fp16:16", "c": "*fp32:16", "k": "i32:16"}
export(by_pointers, sys.argv[1], signature=pointers, grid=1, arch=90)

factor = "tensordesc<fp16[64,64]>"
descriptors = {"a": factor, "b": factor, "c": "tensordesc<fp32[64,64]>", "k": "i32"}
grid = ["cdiv(c_shape_0, 64)", "cdiv(c_shape_1, 64)"]
export(by_descriptors, sys.argv[1], signature=descriptors, grid=grid, arch=90)
