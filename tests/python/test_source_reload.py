"""A watcher of CUDA source: its headers, its errors, and what becomes of its variables."""

import time

import kernspect
import numpy as np
import pytest
from support import tool

SOURCE = """
#include "world.h"
namespace fx { __constant__ World world; __device__ float gain; }
namespace other { __device__ float gain; }
namespace { __device__ int launches; }
__global__ void k(float* out) { out[0] = fx::world.a * SCALE + fx::gain + other::gain; out[1] = ++launches; }
"""


def next_reload(watcher):
    deadline = time.monotonic() + 120
    while not (found := watcher.poll()) and time.monotonic() < deadline:
        time.sleep(0.005)
    (only,) = found
    return only


def test_a_source_file_is_followed_through_good_and_bad_edits(tmp_path):
    tool("nvcc")
    folder = tmp_path / "my käse"
    folder.mkdir()
    header = folder / "world.h"
    header.write_text("struct World { float a, b; };\n#define SCALE 1\n")
    (folder / "k.cu").write_text(SOURCE)
    watcher = kernspect.Watcher(folder / "k.cu", "cpu", settle_ms=5, grace_ms=20)
    kernel = watcher["k"]

    def launch():
        out = np.zeros(2, np.float32)
        kernel(out=out, grid=1, block=1)
        return out.tolist()

    world = kernel.variable("world", "f4")
    world.write(np.array([2, 3], np.float32))
    kernel.variable("fx::gain", "f4").write(np.array([100], np.float32))
    assert launch() == [102, 1]
    with pytest.raises(kernspect.Error, match="'gain' may mean 2 variables: fx::gain, other::gain"):
        kernel.variable("gain")
    with pytest.raises(kernspect.Error, match="did you mean 'fx::world'"):
        kernel.variable("fx::wrold")

    # The last good kernel stays while a header is missing, and the header's arrival is noticed.
    header.write_text('struct World { float a, b; };\n#include "scale.h"\n')
    assert "scale.h: No such file" in next_reload(watcher).message
    assert launch() == [102, 2]
    (folder / "scale.h").write_text("#define SCALE 10\n")
    assert not next_reload(watcher).is_breaking
    assert launch() == [120, 3]

    header.write_text('struct World { float b, a; };\n#include "scale.h"\n')
    reload = next_reload(watcher)
    assert reload.is_breaking
    assert "variable fx::world: 'fx::world.a' moved from offset 0 to 4 (breaking)" in reload.message
    assert "variable fx::world: it starts afresh, because its type changed" in reload.message
    assert launch() == [100, 4]
    with pytest.raises(kernspect.Error, match="made before the variable's fields changed"):
        world.read()
    assert watcher.poll() == []
