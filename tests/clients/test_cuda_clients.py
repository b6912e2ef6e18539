"""Packages that reach CUDA's driver by themselves, each unchanged under `exec`."""

import pytest
from support import python_with
from support.clients import settings, with_toolkit
from support.programs import execute

NUMBA = """
import numpy as np
from numba import cuda

@cuda.jit
def add_up(values, total):
    cuda.atomic.add(total, 0, values[cuda.grid(1)] ** 2)

total = cuda.to_device(np.zeros(1))
add_up[4, 25](cuda.to_device(np.arange(100.0)), total)
print(int(total.copy_to_host()[0]))
"""
CUDA_CORE = """
import numpy as np
from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch

device = Device()
device.set_current()
source = 'extern "C" __global__ void squares(int* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }'
module = Program(source, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
memory, stream = LegacyPinnedMemoryResource().allocate(400), device.create_stream()
launch(stream, LaunchConfig(grid=1, block=100), module.get_kernel("squares"), memory)
stream.sync()
print(np.from_dlpack(memory).view("i4").sum())
"""
TINYGRAD = """
from tinygrad import Tensor

values = Tensor(list(range(100)), device="CUDA")
print((values * values).sum().item())
"""


@pytest.mark.parametrize(
    ("module", "script"),
    [("numba_cuda", NUMBA), ("cuda.core", CUDA_CORE), ("tinygrad", TINYGRAD)],
    ids=["numba", "cuda.core", "tinygrad"],
)
def test_a_client_sums_squares(module, script, tmp_path):
    run = execute(
        "--check", "all", python_with(module), "-c", script, env=settings(tmp_path, **with_toolkit())
    )
    assert (run.code, run.stdout) == (0, f"{sum(n * n for n in range(100))}\n"), run.stderr
    assert run.report["launches"] > 0
