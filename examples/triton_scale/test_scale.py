"""A test that passes on a GPU, although its kernel writes beyond the end of the tensor."""

import torch
import triton
from kernel import scale

DEVICE = triton.runtime.driver.active.get_active_torch_device()


def test_scale() -> None:
    x = torch.ones(100, device=DEVICE)
    scale[(1,)](x, 2.0, 100, BLOCK=128)
    assert x.sum() == 200
