"""Correct programs that lean on how a GPU addresses memory and holds blocks, and the choice of that GPU."""

import functools

import numpy as np
import pytest
from support import ROOT, kernspect, nvcc, report, write_ptx
from support.cpu import HOPPER, entry, fault, launch, require_jit

CASES = ROOT / "tests" / "cases"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def compile_case(name, *flags):
        source = (CASES / "launch-faults" / f"{name}.cu").read_text()
        return nvcc(tmp_path_factory.mktemp(name), source, "-ptx", "-arch=sm_80", *flags)

    return compile_case


def words(count=1, dtype="u4"):
    return np.zeros(count, dtype)


def test_a_pointer_fits_in_48_bits(compiled):
    assert launch(compiled("packed_pointer"), "packed_pointer", words(), 300)[0] == [299]


def test_a_widened_load_may_pass_the_end(compiled):
    assert launch(compiled("three_floats"), "three_floats", words(dtype="f4"))[0] == [6]


@pytest.mark.parametrize("flags", [(), ("-G",)])
def test_an_atomic_on_the_last_short_may_cover_its_word(compiled, flags):
    counts = launch(compiled("short_atomic", *flags), "short_atomic", words(3, "u2"), block=3)[0]
    assert counts.tolist() == [1, 1, 1]


def test_a_buffer_may_be_read_as_constant_memory():
    path = CASES / "wrong-answers" / "opencl_constant.ptx"
    assert launch(path, "next", words(), np.array([41], "u4"))[0] == [42]


def test_a_block_may_wait_for_the_next(compiled):
    assert launch(compiled("wait_for_next"), "wait_for_next", words(), grid=2, block=33)[0] == [1]


def test_a_wait_for_a_block_that_is_not_there_is_a_deadlock(compiled):
    outcome = report(
        "run", compiled("wait_for_next"), "wait_for_next", "u32[1]", "--device", "cpu", "--grid", 1, code=1
    )
    assert [finding["kind"] for finding in outcome["findings"]] == ["deadlock"]


@pytest.mark.parametrize(("flags", "blocks", "threads"), [((), 4, 1), ((), 864, 3), (("-G",), 20, 2)])
def test_grid_sync_holds_every_block(compiled, flags, blocks, threads):
    options = ["--cooperative", "--threads", threads]
    path = compiled("grid_sync", *flags)
    results = launch(path, "grid_sync", words(blocks), words(blocks), grid=blocks, block=64, flags=options)
    assert results[1].tolist() == [*range(2, blocks + 1), 1]


def test_grid_sync_traps_without_a_cooperative_launch(compiled):
    command = ["run", compiled("grid_sync"), "grid_sync", "u32[4]", "u32[4]", "--device", "cpu", "--grid", 4]
    assert "trap" in kernspect(*command, code=1).stderr


def test_a_stray_through_a_wide_offset_is_a_warning_in_the_report(tmp_path):
    body = """ld.param.u64 %rd1, [other]; sub.u64 %rd2, %rd1, %rd0; add.u64 %rd3, %rd0, %rd2;
        st.global.u32 [%rd3], 1;"""
    path = write_ptx(tmp_path, entry(body, ".param .u64 out, .param .u64 other"))
    outcome = report("run", path, "k", "u32[1]", "u32[1]", "--device", "cpu", "--grid", 1, "--repeat", 2)
    assert [
        each["line"] for each in outcome["warnings"] if "through a pointer into `out`" in each["message"]
    ] == [10]


def test_a_far_overrun_still_names_its_buffer(tmp_path):
    message = fault(
        tmp_path, "sub.u32 %r1, %r0, 1; mad.wide.u32 %rd1, %r1, 16, %rd0; st.global.u32 [%rd1], 0;"
    )
    assert "at 68719476720, past the end of `out`" in message


# From NVIDIA's programming guide: an A100 has 108 multiprocessors of 2,048 threads, and 163 KiB for a block.
@pytest.mark.parametrize(
    ("gpu", "options", "refusal"),
    [
        ("A100", ["--shared", 163 << 10], None),
        ("A100", ["--shared", (163 << 10) + 1], "the limit is 166912"),
        ("RTX 4090", ["--shared", 100 << 10], "the limit is 101376"),
        ("H100", ["--shared", 227 << 10], None),
        ("sm_80", ["--grid", 216, "--block", 1024, "--cooperative"], None),
        ("sm_80", ["--grid", 217, "--block", 1024, "--cooperative"], "holds at most 216"),
        ("sm_80", ["--grid", 109, "--shared", 100 << 10, "--cooperative"], "holds at most 108"),
        ("sm_80", ["--grid", 2, "--cluster", 2], "at most 1"),
        ("T4", [], "sm_75"),
    ],
)
def test_a_launch_is_refused_exactly_if_that_gpu_would_refuse_it(gpu, options, refusal, tmp_path):
    grid = [] if "--grid" in options else ["--grid", 1]
    command = ["run", write_ptx(tmp_path, entry("")), "k", "null", "--gpu", gpu, *grid, *options]
    assert (refusal or "ran k on cpu") in kernspect(*command, code=1 if refusal else 0).stderr


def test_the_gpu_chooses_the_image(tmp_path):
    source = (
        'extern "C" __global__ void k(int* out) {\n#ifdef __CUDA_ARCH__\n*out = __CUDA_ARCH__;\n#endif\n}'
    )
    targets = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in (75, 86, 90)]
    path = nvcc(tmp_path, source, "-fatbin", *targets, name="k.fatbin")
    for gpu, wanted in {"A100": 750, "RTX 4090": 860, "B200": 900}.items():
        outcome = report("run", path, "k", "s32[1]", "--gpu", gpu, "--grid", 1)
        assert outcome["buffers"][0]["max"] == wanted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--gpu", "MI300X"], "only one of NVIDIA's GPUs"),
        (["--gpu", "sm_35"], "cannot be an sm_35"),
        (["--gpu", "H1000"], "not a known GPU"),
        (["--gpu", "H100", "--device", "cuda"], "cannot go with --device cuda"),
    ],
)
def test_a_gpu_that_the_cpu_cannot_be_is_bad_usage(options, message, tmp_path):
    path = write_ptx(tmp_path, entry(""), header=HOPPER)
    assert message in kernspect("run", path, "k", "null", "--grid", 1, *options, code=2).stderr


def test_the_timeout_also_bounds_compiling(tmp_path):
    require_jit()
    steps = "".join(f"mad.lo.u32 %r1, %r1, %r1, {i}; xor.b32 %r1, %r1, %r0;\n" for i in range(3000))
    path = write_ptx(tmp_path, entry(f"mov.u32 %r1, %ctaid.x; {steps} st.global.u32 [%rd0], %r1;"))
    command = ["run", path, "k", "u32[1]", "--device", "cpu", "--grid", 1, "--block", 1, "--engine", "jit"]
    outcome = report(*command, "--timeout", 0.001, code=None, env={"KERNSPECT_CACHE_BYTES": "0"})
    # There are 24 parts, and loading LLVM has used up the time before the first.
    assert [error["code"] for error in outcome["errors"]] == ["timeout"] or outcome["jit"]["compiled"] == 0
