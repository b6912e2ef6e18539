"""A kernel that writes one element too many. docs/guides/triton.md mends it, and then ships it."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def scale(x: tl.tensor, factor: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + index, index < n)
    tl.store(x + index, factor * values, index <= n)
