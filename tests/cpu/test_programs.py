"""Whole kernels from nvcc and Triton, beside float64 references."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from race_kernels import RACES
from support import CASES, FIXTURES, kernspect, nvcc, tool
from support.cpu import launch, run_once

GENERATOR = np.random.default_rng(0)


def normal(*shape, dtype="f4"):
    return GENERATOR.standard_normal(shape).astype(dtype)


@pytest.fixture(scope="module", params=["-O3", "-G"])
def compiled(request, tmp_path_factory):
    """Compiles a file of tests/fixtures/source, once for each kind of build."""
    done = {}

    def compile_once(name):
        if name not in done:
            source = (FIXTURES / "source" / name).read_text()
            done[name] = nvcc(tmp_path_factory.mktemp("nvcc"), source, "-arch=sm_80", "-ptx", request.param)
        return done[name]

    return compile_once


def check_race(path, name, **options):
    make, _, size = RACES[name]
    race = make(size)
    assert race.is_right(launch(path, name, *race.arguments, grid=race.grid, block=race.block, **options))


@pytest.mark.parametrize("name", RACES)
def test_a_race_kernel_is_right_with_every_instruction_set(name):
    check_race(FIXTURES / "race.ptx", name, levels=("none", "baseline", "avx2"))


@pytest.mark.parametrize("name", RACES)
def test_a_race_kernel_is_right_however_it_is_built(name, compiled):
    check_race(compiled("race.cu"), name)


def test_cub_block_algorithms(compiled):
    keys = GENERATOR.integers(-(10**6), 10**6, 512).astype("i4")
    outputs = [np.zeros(size, "i4") for size in (1, 512, 512)]
    _, total, scanned, ordered = launch(
        compiled("collectives.cu"), "block_algorithms", keys, *outputs, block=128
    )
    assert total[0] == keys.sum()
    assert scanned.tolist() == keys.cumsum().tolist()
    assert ordered.tolist() == sorted(keys.tolist())


def test_cub_warp_algorithms(compiled):
    keys = GENERATOR.integers(-1000, 1000, (2, 32)).astype("i4")
    outputs = [np.zeros(shape, "i4") for shape in (8, (2, 32), (2, 32))]
    _, largest, scanned, ordered = launch(
        compiled("collectives.cu"), "warp_algorithms", keys, *outputs, block=64
    )
    assert largest.tolist() == keys.reshape(8, 8).max(1).tolist()
    assert scanned.tolist() == keys.cumsum(1).tolist()
    assert ordered.tolist() == np.sort(keys).tolist()


def test_cooperative_groups(compiled):
    keys = GENERATOR.integers(0, 1000, 128).astype("i4")
    small, scanned, large, ranks, labelled = launch(
        compiled("collectives.cu"), "tiles", keys, np.zeros((5, 128), "i4"), block=128
    )[1]
    assert small.tolist() == keys.reshape(-1, 8).sum(1).repeat(8).tolist()
    assert scanned.tolist() == keys.reshape(-1, 16).cumsum(1).ravel().tolist()
    assert large.tolist() == keys.reshape(-1, 64).max(1).repeat(64).tolist()
    is_odd = keys.reshape(4, 32) % 2
    assert ranks.tolist() == (is_odd * is_odd.cumsum(1)).ravel().tolist()
    assert labelled.tolist() == [
        int(warp[warp % 3 == key % 3].sum()) for warp in keys.reshape(4, 32) for key in warp
    ]


def test_a_pipeline_with_a_memory_barrier(compiled):
    values = normal(64)
    assert (
        launch(compiled("collectives.cu"), "staged_copy", values, np.zeros(64, "f4"), block=64)[1].tolist()
        == values[::-1].tolist()
    )


def test_virtual_calls_recursion_and_the_heap(compiled):
    found = launch(compiled("language.cu"), "objects", np.zeros(8, "i4"), block=8)[0]
    assert found.tolist() == [t * t if t % 2 else t * (t + 1) // 2 for t in range(8)]


def test_printf_and_assert(compiled):
    words = ["run", compiled("language.cu"), "talk", "--device", "cpu", "--grid", 1, "--block", 2]
    line = "thread {}: -5 ffffffffff  2.50|ab  |x 100% 1e+10   7\n"
    assert kernspect(*words, 2).stdout == line.format(0) + line.format(1)
    assert (
        "thread (1,0,0): assertion `threadIdx.x < limit` failed at k.cu:"
        in kernspect(*words, 1, code=1).stderr
    )


def test_the_maths_library(compiled):
    x = np.abs(normal(64, dtype="f8")) * np.logspace(-3, 6, 64)
    _, singles, doubles = launch(
        compiled("language.cu"), "maths", x, np.zeros((6, 64), "f4"), np.zeros((6, 64)), block=64
    )

    def wanted(v):
        return [np.sin(v), np.log(v), v**0.3, np.arctan(v), np.exp(-v / 1e5), np.fmod(v, 3)]

    np.testing.assert_allclose(singles, wanted(x.astype("f4").astype("f8")), rtol=2e-6)
    np.testing.assert_allclose(doubles, wanted(x), rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "m", "n", "k", "source", "sums"),
    [
        ("half_16", 16, 16, 16, "f2", "f4"),
        ("half_32x8", 32, 8, 16, "f2", "f2"),
        ("bytes_8x32", 8, 32, 16, "i1", "i4"),
        ("tf32", 16, 16, 8, "f4", "f4"),
        ("doubles", 8, 8, 4, "f8", "f8"),
    ],
)
def test_wmma(name, m, n, k, source, sums, compiled):
    a, b, c = (GENERATOR.integers(-8, 9, shape) for shape in ((m, k), (k, n), (m, n)))
    found = launch(
        compiled("matrices.cu"),
        name,
        a.astype(source),
        b.T.astype(source, order="C"),
        c.astype(sums),
        block=32,
    )[2]
    assert found.tolist() == (a @ b + c).tolist()


def triton(folder, name, *arguments, grid):
    """Runs the kernel as it lies in Triton's cache, whose JSON tells of the scratch pointers."""
    shutil.copy(CASES / "triton" / f"{name}.ptx", folder)
    shutil.copy(CASES / "triton" / f"{name}.triton.json", folder / f"{name}.json")
    assert json.loads((folder / f"{name}.json").read_text())["triton_version"]
    checked, _ = run_once(folder / f"{name}.ptx", name, arguments, ["--grid", grid, "--check", "all"])
    assert checked["findings"] == []
    return launch(folder / f"{name}.ptx", name, *arguments, grid=grid, block=None)


@pytest.mark.parametrize("n", [1, 1024, 3001])
def test_triton_vector_add(n, tmp_path):
    x, y = normal(n), normal(n)
    assert (
        triton(tmp_path, "vector_add", x, y, np.zeros(n, "f4"), n, grid=-(-n // 1024))[2].tolist()
        == (x + y).tolist()
    )


@pytest.mark.parametrize("columns", [1, 781, 1024])
def test_triton_softmax(columns, tmp_path):
    x = normal(5, columns)
    weights = np.exp(x.astype("f8"))
    found = triton(tmp_path, "softmax", x, np.zeros_like(x), columns, grid=5)[1]
    np.testing.assert_allclose(found, weights / weights.sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("columns", [16, 784, 1024])
def test_triton_layer_norm(columns, tmp_path):
    x, gain, bias = normal(3, columns), normal(columns), normal(columns)
    centred = x - x.astype("f8").mean(1, keepdims=True)
    wanted = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * gain + bias
    np.testing.assert_allclose(
        triton(tmp_path, "layer_norm", x, gain, bias, np.zeros_like(x), columns, 1e-5, grid=3)[3],
        wanted,
        atol=1e-5,
    )


@pytest.mark.parametrize(("m", "n", "k"), [(64, 64, 32), (1, 16, 16), (131, 80, 176)])
def test_triton_matmul(m, n, k, tmp_path):
    a, b = normal(m, k, dtype="f2"), normal(k, n, dtype="f2")
    found = triton(
        tmp_path, "matmul_f16", a, b, np.zeros((m, n), "f2"), m, n, k, grid=f"{-(-m // 64)},{-(-n // 64)}"
    )[2]
    np.testing.assert_allclose(found, a.astype("f8") @ b, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("n", [512, 1999])
def test_triton_histogram(n, tmp_path):
    keys, weights = GENERATOR.integers(0, 1000, n).astype("i4"), normal(n)
    found = triton(
        tmp_path, "histogram", keys, weights, np.zeros(37, "i4"), np.zeros(1, "f4"), n, 37, grid=-(-n // 512)
    )
    assert found[2].tolist() == np.bincount(keys % 37).tolist()
    np.testing.assert_allclose(found[3][0], weights.astype("f8").sum(), atol=1e-4)


# What the race kernels need from CUDA's headers, which clang cannot read in a toolkit this new.
CLANG_PRELUDE = """
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define fabsf __builtin_fabsf
#define sqrtf __builtin_sqrtf
#define expf(x) __nvvm_ex2_approx_f((x) * 1.442695041f)
#define logf(x) (__nvvm_lg2_approx_f(x) * 0.693147181f)
#define atomicAdd(to, value) __atomic_fetch_add(to, value, __ATOMIC_RELAXED)
"""


@pytest.mark.parametrize("flags", [["-O0", "-g"], ["-O3"]], ids=["debug", "optimised"])
def test_the_race_kernels_as_clang_compiles_them(flags, tmp_path):
    (tmp_path / "k.cu").write_text(CLANG_PRELUDE + (FIXTURES / "source" / "race.cu").read_text())
    target = [
        "--cuda-device-only",
        "--cuda-gpu-arch=sm_80",
        "--cuda-feature=+ptx70",
        "-nocudainc",
        "-nocudalib",
        "--cuda-path=none",
    ]
    subprocess.run(
        [tool("clang++-19"), *target, *flags, "-S", "k.cu", "-o", "k.ptx"], cwd=tmp_path, check=True
    )
    assert kernspect("check", tmp_path / "k.ptx").stderr == ""
    for name in RACES:
        check_race(tmp_path / "k.ptx", name)
