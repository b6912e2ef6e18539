"""A test whose result is right, although its kernel writes beyond the end of a tensor.

pytest --kernspect=A100 examples/triton_testing
"""

import torch
import triton
import triton.language as tl

DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.jit  # type: ignore[untyped-decorator]
def double(x: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + index, 2 * tl.load(x + index, index < n), index <= n)


def test_double() -> None:
    x = torch.ones(100, device=DEVICE)
    double[(1,)](x, 100, BLOCK=128)
    assert x.sum() == 200
