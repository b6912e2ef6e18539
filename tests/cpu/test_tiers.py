"""The JIT beside the interpreter, which the other tests hold against independent references.

Those tests also repeat each of their launches and faults in the JIT.
"""

import os

import numpy as np
import pytest
from support import report, write_ptx
from support.cpu import assert_same_bits, require_jit, run_once
from support.random_kernels import BITS, DATA_BYTES, FORMS, HEADER, RandomKernel, every_form, values

LEVELS = ("avx512", "avx2", "baseline")
SEEDS = range(int(os.environ.get("KERNSPECT_RANDOM_KERNELS", "24")))


@pytest.fixture(autouse=True)
def _needs_jit():
    require_jit()


def in_both_tiers(path, arguments, flags, level):
    """Returns the JIT's report, and then the results of the interpreter and of the JIT."""
    runs = [
        run_once(
            path, "k", arguments, [*flags, "--threads", 1, "--engine", engine], {"KERNSPECT_SIMD": level}
        )
        for engine in ("interpreter", "jit")
    ]
    assert [outcome["engine"] for outcome, _ in runs] == ["interpreter", "jit"]
    return runs[1][0], runs[0][1], runs[1][1]


@pytest.mark.parametrize("level", LEVELS)
def test_every_form_gives_the_same_bits(level, tmp_path):
    lanes = 8192
    path = write_ptx(tmp_path, every_form(lanes), header=HEADER)
    sources = [np.stack([values(bits, lanes, seed) for seed in range(4)]) for bits in BITS.values()]
    arguments = [*sources, np.zeros((len(FORMS), lanes), "u8")]
    outcome, interpreted, compiled = in_both_tiers(
        path, arguments, ["--grid", lanes // 128, "--block", 128], level
    )
    differing = np.flatnonzero((interpreted[-1] != compiled[-1]).any(axis=1))
    assert [FORMS[row][0] for row in differing] == []
    assert outcome["jit"]["handed_back"] < outcome["jit"]["runs"] / 20


def shape_of(kernel):
    return ["--grid", 3, "--block", ",".join(map(str, kernel.block))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_kernel_gives_the_same_bits(seed, tmp_path):
    kernel = RandomKernel(seed, statements=30, may_fault=False)
    path = write_ptx(tmp_path, kernel.text(), header=HEADER)
    data = np.random.default_rng(seed).permutation(values(32, DATA_BYTES // 4, seed))
    flags = shape_of(kernel) + ["--no-optimize"] * (seed % 4 == 3)
    _, interpreted, compiled = in_both_tiers(
        path, [data, np.zeros(3 * kernel.threads, "u4")], flags, LEVELS[seed % 3]
    )
    assert_same_bits(interpreted, compiled, "jit")
    assert interpreted[1].any()


def test_random_kernels_fault_alike(tmp_path):
    np.save(tmp_path / "data.npy", values(32, DATA_BYTES // 4, 0))
    faults = 0
    for seed in SEEDS:
        kernel = RandomKernel(seed, statements=30, may_fault=True)
        path = write_ptx(tmp_path, kernel.text(), header=HEADER)
        words = [
            "run",
            path,
            "k",
            tmp_path / "data.npy",
            "u32[1024]",
            "--device",
            "cpu",
            "--threads",
            1,
            *shape_of(kernel),
        ]
        interpreted, compiled = (
            report(*words, "--engine", engine, code=None, env={"KERNSPECT_SIMD": LEVELS[seed % 3]})["errors"]
            for engine in ("interpreter", "jit")
        )
        assert compiled == interpreted, seed
        faults += [error["code"] for error in compiled] == ["kernel_fault"]
    assert faults > len(SEEDS) / 3
