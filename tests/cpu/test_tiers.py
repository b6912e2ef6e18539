"""The JIT beside the interpreter, which the other tests hold against independent references.

Those tests also repeat each of their launches and faults in the JIT.
"""

import os

import numpy as np
import pytest
from support import report, seeds, write_ptx
from support.cpu import assert_same_bits, entry, fault, launch, require_jit, run_once
from support.instruction_forms import BITS, FORMS, HEADER, every_form, values
from support.random_kernels import BLOCKS, DATA_BYTES, RandomKernel

LEVELS = ("avx512", "avx2", "baseline")
SEEDS = seeds("KERNSPECT_RANDOM_KERNELS", usual=12, long=48)


@pytest.fixture(autouse=True)
def _needs_jit():
    require_jit()


def in_both_tiers(path, arguments, flags, level, threads=1):
    """Returns the JIT's report, and then the results of the interpreter and of the JIT."""
    runs = [
        run_once(
            path, "k", arguments, [*flags, "--threads", count, "--engine", engine], {"KERNSPECT_SIMD": level}
        )
        for engine, count in (("interpreter", 1), ("jit", threads))
    ]
    assert [outcome["engine"] for outcome, _ in runs] == ["interpreter", "jit"]
    return runs[1][0], runs[0][1], runs[1][1]


@pytest.mark.parametrize("level", LEVELS)
def test_every_form_gives_the_same_bits(level, tmp_path):
    lanes = 8192
    path = write_ptx(tmp_path, every_form(lanes), header=HEADER)
    sources = [np.stack([values(bits, lanes, seed) for seed in range(4)]) for bits in BITS.values()]
    arguments = [*sources, np.zeros((len(FORMS), lanes), "u8")]
    _, interpreted, compiled = in_both_tiers(path, arguments, ["--grid", lanes // 128, "--block", 128], level)
    differing = np.flatnonzero((interpreted[-1] != compiled[-1]).any(axis=1))
    assert [FORMS[row][0] for row in differing] == []


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("function", ["ex2", "lg2", "sin", "cos", "tanh", "rsqrt"])
def test_an_approximation_gives_the_same_bits_all_over_the_floats(function, level, tmp_path):
    """The tiers compute these in different ways. Each thread sums the results for one stretch of inputs."""
    threads, step = 1024, int(os.environ.get("KERNSPECT_FLOAT_STEP", "2053"))
    body = f"""shl.b32 %r2, %r0, 22; mov.u32 %r1, 0; mov.u32 %r3, 0;
      NEXT: add.u32 %r4, %r2, %r3; {function}.approx.f32 %r5, %r4; mad.lo.u32 %r1, %r1, 33, %r5;
      add.u32 %r3, %r3, {step}; setp.lt.u32 %p1, %r3, {1 << 22}; @%p1 bra NEXT;
      mad.wide.u32 %rd1, %r0, 4, %rd0; st.global.u32 [%rd1], %r1;"""
    path = write_ptx(tmp_path, entry(body), header=HEADER)
    _, interpreted, compiled = in_both_tiers(
        path, [np.zeros(threads, "u4")], ["--grid", 1, "--block", threads], level
    )
    assert_same_bits(interpreted, compiled, "jit")
    assert len(set(interpreted[0].tolist())) > 50


def shape_of(kernel):
    return ["--grid", BLOCKS, "--block", ",".join(map(str, kernel.block))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_kernel_gives_the_same_bits(seed, tmp_path):
    kernel = RandomKernel(seed, statements=30, may_fault=False)
    path = write_ptx(tmp_path, kernel.text(), header=HEADER)
    data = np.random.default_rng(seed).permutation(values(32, DATA_BYTES // 4, seed))
    flags = shape_of(kernel) + ["--no-optimize"] * (seed % 4 == 3)
    _, interpreted, compiled = in_both_tiers(
        path, [data, np.zeros(BLOCKS * kernel.threads, "u4")], flags, LEVELS[seed % 3], 1 + seed % 2 * 2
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


# Each leaves its result in %r1. %r2, %r3 and %r4 are random, and %rd1 is the thread's own word of `out`.
WARP_AND_MEMORY_FORMS = [
    *(
        f"shfl.sync.{mode}.b32 %r1|%p1, %r2, %r3, %r4, -1; @%p1 not.b32 %r1, %r1;"
        for mode in ("up", "down", "bfly", "idx")
    ),
    "shfl.sync.bfly.b32 %r2, %r2, 5, 31, -1; mov.u32 %r1, %r2;",
    "setp.lt.s32 %p1, %r2, 0; vote.sync.ballot.b32 %r1, !%p1, -1;",
    *(
        "and.b32 %r5, %r0, 30; shl.b32 %r5, 3, %r5; setp.lt.s32 %p1, %r2, 0;"
        f"vote.sync.{mode}.pred %p2, %p1, %r5; selp.u32 %r1, 5, 6, %p2;"
        for mode in ("all", "any")
    ),
    *(
        f"and.b32 %r2, %r2, 63; and.b32 %r3, %r3, 63; bmsk.{mode}.b32 %r1, %r2, %r3;"
        for mode in ("clamp", "wrap")
    ),
    "st.volatile.global.u32 [%rd1], %r2; ld.acquire.gpu.u32 %r1, [%rd1];",
    ".reg .f32 %real; st.global.u32 [%rd1], %r2; ld.volatile.global.f32 %real, [%rd1]; mov.b32 %r1, %real;",
    "ld.volatile.global.v2.u32 {_, %r1}, [%rd2];",
    "ld.relaxed.gpu.global.s8 %r1, [%rd2+1];",
    # A reduction that relies on a warp's lanes running in step, as old code does.
    ".shared .u32 sums[192]; mov.u32 %r5, sums; mad.lo.u32 %r5, %r0, 4, %r5;"
    "and.b32 %r3, %r0, 96; mad.lo.u32 %r5, %r3, 4, %r5;"
    "st.volatile.shared.u32 [%r5], %r2; ld.volatile.shared.u32 %r3, [%r5+4]; add.u32 %r2, %r2, %r3;"
    "st.volatile.shared.u32 [%r5+64], %r2; ld.volatile.shared.u32 %r1, [%r5];",
    "and.b32 %r2, %r2, 1; atom.global.cas.b32 %r5, [%rd1], %r2, %r3;"
    " ld.u32 %r1, [%rd1]; add.u32 %r1, %r1, %r5;",
    ".shared .u32 word; and.b32 %r2, %r2, 3; and.b32 %r3, %r3, 3; atom.shared.cas.b32 %r1, [word], %r2, %r3;",
    ".local .align 16 .u32 own[4]; st.local.v4.u32 [own], {%r0, %r2, %r3, %r4}; mov.u64 %rd5, own;"
    "and.b32 %r5, %r2, 3; mad.wide.u32 %rd5, %r5, 4, %rd5; setp.lt.s32 %p1, %r3, 0;"
    "@%p1 st.local.u8 [%rd5+1], 7; ld.local.u32 %r1, [%rd5];",
]


@pytest.mark.parametrize("form", WARP_AND_MEMORY_FORMS)
def test_the_quick_forms_of_exchanges_and_accesses_give_the_bits_of_the_plain_ones(form, tmp_path):
    threads = 94  # two whole warps, and one that is not
    body = f"""ld.param.u64 %rd2, [in]; mad.wide.u32 %rd2, %r0, 16, %rd2; mad.wide.u32 %rd1, %r0, 4, %rd0;
      ld.global.v4.u32 {{%r2, %r3, %r4, %r5}}, [%rd2]; {form} st.global.u32 [%rd1], %r1;"""
    path = write_ptx(tmp_path, entry(body, ".param .u64 out, .param .u64 in"))
    operands = np.random.default_rng(1).integers(0, 1 << 32, 4 * threads).astype("u4")
    results = launch(path, "k", np.zeros(threads, "u4"), operands, block=threads, levels=("none", *LEVELS))
    assert len(set(results[0].tolist())) > 1


@pytest.mark.parametrize("offset", [-4, 2, 16])
def test_one_bad_lane_in_local_memory_faults_alike(offset, tmp_path):
    body = f""".local .align 4 .u32 own[4]; mov.u32 %r1, own; setp.eq.u32 %p1, %r0, 41;
      @%p1 add.u32 %r1, %r1, {offset}; st.local.u32 [%r1], 1;"""
    assert "thread (41,0,0)" in fault(tmp_path, body, block=64)
