"""The ways in which compiled code ends, resumes and is replaced.

Random kernels are too short to take these. The report's counters show that each test takes the way that it is
named for.
"""

import numpy as np
import pytest
from race_kernels import RACES
from support import FIXTURES, write_ptx
from support.cpu import entry, fault, require_jit, run_once

STORE = """mov.u32 %r30, %ctaid.x; mov.u32 %r31, %ntid.x; mad.lo.u32 %r31, %r30, %r31, %r0;
  mad.wide.u32 %rd31, %r31, 4, %rd0; st.global.u32 [%rd31], %r1;"""


@pytest.fixture(autouse=True)
def _needs_jit():
    require_jit()


def run(folder, body, grid=1, block=64, engine="jit", rows=1):
    """Returns what each thread leaves in %r1, and the JIT's counters. `versions` counts all machine code."""
    path = write_ptx(folder, entry(body + STORE))
    flags = ["--grid", grid, "--block", f"{block},{rows}", "--threads", 1, "--engine", engine]
    outcome, results = run_once(path, "k", [np.zeros(grid * block, "u4")], flags)
    counters = outcome["jit"] | {"versions": outcome["jit"]["compiled"] + outcome["jit"]["from_cache"]}
    return results[0].tolist(), counters


def counting_loop(trips):
    """%r1 becomes the sum of the numbers up to `trips`, plus the thread's index."""
    return f"""mov.u32 %r1, %r0; mov.u32 %r2, {trips};
      AGAIN: add.u32 %r1, %r1, %r2; sub.u32 %r2, %r2, 1; setp.gt.s32 %p1, %r2, 0; @%p1 bra AGAIN;"""


def test_a_loop_stays_within_one_region(tmp_path):
    results, counters = run(tmp_path, counting_loop(1000))
    assert results == [500500 + thread for thread in range(64)]
    assert (counters["versions"], counters["runs"]) == (1, 1)


def test_a_loop_that_outlasts_its_budget_goes_on_where_it_was(tmp_path):
    trips = 2_000_000
    results, counters = run(tmp_path, counting_loop(trips))
    assert results == [(trips * (trips + 1) // 2 + thread) % 2**32 for thread in range(64)]
    assert counters["runs"] > 2


def test_one_long_loop_is_compiled_while_it_runs(tmp_path):
    trips = 20_000_000
    results, counters = run(tmp_path, counting_loop(trips), engine="auto")
    assert results == [(trips * (trips + 1) // 2 + thread) % 2**32 for thread in range(64)]
    assert counters["runs"] > 0


def test_a_short_launch_compiles_nothing(tmp_path):
    _, counters = run(tmp_path, counting_loop(1000), engine="auto")
    assert counters["versions"] == 0


def test_long_straight_code_is_cut_into_regions(tmp_path):
    steps = range(1500)
    start = "ld.global.u32 %r1, [%rd0+400]; add.u32 %r1, %r1, %r0;"
    body = start + "".join(f"mad.lo.u32 %r1, %r1, 3, {step};" for step in steps)
    path = write_ptx(tmp_path, entry(body + STORE))
    outcome, results = run_once(
        path, "k", [np.zeros(101, "u4")], ["--grid", 1, "--block", 64, "--engine", "jit"]
    )
    wanted = np.arange(64, dtype="u4")
    for step in steps:
        wanted = wanted * np.uint32(3) + np.uint32(step)
    assert results[0][:64].tolist() == wanted.tolist()
    assert outcome["jit"]["runs"] >= 3


def test_a_loop_that_few_lanes_take_is_compiled_again_for_one_lane(tmp_path):
    trips = "and.b32 %r3, %r0, 31; setp.eq.u32 %p2, %r3, 5; selp.u32 %r3, 3000, 1, %p2;"
    results, counters = run(tmp_path, trips + counting_loop("%r3"), grid=40)
    assert results == [thread + (4501500 if thread % 32 == 5 else 1) for thread in range(64)] * 40
    assert counters["versions"] == 2


def test_a_wrong_guess_about_a_register_is_dropped(tmp_path):
    """%r2 is uniform on each way, but not once the ways have met."""
    body = """mov.u32 %r2, 5; and.b32 %r3, %r0, 1; setp.eq.u32 %p1, %r3, 0; @%p1 bra MET; mov.u32 %r2, 9;
      MET: bar.sync 0; add.u32 %r1, %r2, 100;"""
    blocks = 2000
    results, counters = run(tmp_path, body, grid=blocks)
    assert results == [105, 109] * 32 * blocks
    assert 0 < counters["handed_back"] < blocks / 2


def test_two_predicates_and_their_difference_can_each_choose_a_value(tmp_path):
    """Written plainly, this sends LLVM 19 into an endless loop on AVX-512."""
    body = """and.b32 %r2, %r0, 1; and.b32 %r3, %r0, 2; ld.global.u32 %r4, [%rd0];
      setp.ne.u32 %p1, %r2, %r4; setp.ne.u32 %p2, %r3, %r4; bar.sync 0; xor.pred %p3, %p1, %p2;
      selp.u32 %r1, %r0, 100, %p1; selp.u32 %r1, %r1, 200, %p3; selp.u32 %r1, 300, %r1, %p2;"""
    results, _ = run(tmp_path, body)
    assert results == [[200, thread, 300, 300][thread % 4] for thread in range(64)]


@pytest.mark.parametrize("kept", [0x7FFFFFFF, 0x80000000, 0xFF00FF00])
@pytest.mark.parametrize("order", ["%r4, %r5", "%r5, %r4"])
def test_a_guarded_merge_of_bits_takes_each_from_its_own_side(kept, order, tmp_path):
    """Written plainly, LLVM 19 gets this wrong for AVX-512, where a row of the block fills one register."""
    body = f"""ld.global.u32 %r6, [%rd0]; add.u32 %r6, %r6, %r0; mul.lo.u32 %r1, %r6, 0x9e3779b1;
      mul.lo.u32 %r2, %r6, 0x85ebca6b; and.b32 %r3, %r6, 1; setp.eq.u32 %p1, %r3, 1; bar.sync 0;
      and.b32 %r4, %r1, {kept}; and.b32 %r5, %r2, {kept ^ 0xFFFFFFFF}; @%p1 or.b32 %r1, {order};
      mul.lo.u32 %r1, %r1, 3; add.u32 %r1, %r1, %r2;"""
    threads = np.arange(16, dtype="u4")
    first, second = threads * np.uint32(0x9E3779B1), threads * np.uint32(0x85EBCA6B)
    merged = np.where(threads % 2, first & np.uint32(kept) | second & ~np.uint32(kept), first)
    assert run(tmp_path, body, block=16, rows=2)[0] == (merged * np.uint32(3) + second).tolist()


FIELDS = """mad.wide.u32 %rd1, %r0, {stride}, %rd0; ld.global.u32 %r2, [%rd1]; ld.global.u32 %r3, [%rd1+4];
  ld.global.u32 %r4, [%rd1+8]; ld.global.u32 %r5, [%rd1+12];"""


@pytest.mark.parametrize("stride", [4, 16, 20, 48])
def test_loads_that_are_done_as_one_keep_their_own_values(stride, tmp_path):
    combine = "mad.lo.u32 %r1, %r2, 7, %r3; mad.lo.u32 %r1, %r1, 7, %r4; mad.lo.u32 %r1, %r1, 7, %r5;"
    swap = "mov.u64 %rd2, %rd0; ld.param.u64 %rd0, [in];"
    body = swap + FIELDS.format(stride=stride) + combine + "mov.u64 %rd0, %rd2;" + STORE
    path = write_ptx(tmp_path, entry(body, ".param .u64 out, .param .u64 in"))
    words = np.random.default_rng(0).integers(0, 1000, 69 * stride // 4 + 4).astype("u4")
    flags = ["--grid", 3, "--block", 70, "--engine", "jit", "--threads", 1]
    _, results = run_once(path, "k", [np.zeros(210, "u4"), words], flags)
    wanted = [words[thread * stride // 4 :][:4] @ [343, 49, 7, 1] for thread in range(70)]
    assert results[0].tolist() == wanted * 3


def test_the_last_of_loads_that_are_done_as_one_faults_on_its_own_line(tmp_path):
    message = fault(tmp_path, FIELDS.format(stride=16), f"u32[{4 * 64 - 1}]", block=64)
    assert "thread (63,0,0)" in message
    assert "[%rd1+12]" in message


@pytest.mark.parametrize("name", RACES)
def test_a_race_kernel_is_left_to_the_interpreter_only_to_find_its_windows(name):
    make, _, size = RACES[name]
    race = make(size)
    flags = ["--grid", race.grid, "--block", race.block, "--threads", 1, "--engine", "jit"]
    outcome, _ = run_once(FIXTURES / "race.ptx", name, race.arguments, flags)
    assert outcome["jit"]["runs"] > 2 * outcome["jit"]["handed_back"]


def test_a_wrong_guess_is_not_made_again_at_each_branch_that_follows(tmp_path):
    """%r1 looks the same in all lanes, until they part. The first region is cut in the midst of that."""
    steps = range(400)
    body = "mov.u32 %r1, 0;" + "".join(
        f"setp.eq.u32 %p1, %r0, {i % 32}; @%p1 bra SKIP{i}; add.u32 %r1, %r1, {i}; SKIP{i}:" for i in steps
    )
    results, counters = run(tmp_path, body, block=32)
    assert results == [sum(i for i in steps if i % 32 != thread) for thread in range(32)]
    assert counters["versions"] < 12


def test_a_deep_nest_of_loops_is_cut_into_several_regions(tmp_path):
    """LLVM takes far longer than the depth would suggest, and a timeout cannot interrupt it."""
    depth = 100
    heads = "".join(f"LOOP{i}: add.u32 %r1, %r1, 1;" for i in range(depth))
    ends = "".join(
        f"setp.eq.u32 %p1, %r2, {i}; @%p1 mov.u32 %r2, -1; @%p1 bra LOOP{i};" for i in reversed(range(depth))
    )
    results, counters = run(tmp_path, "mov.u32 %r1, 0; mul.lo.u32 %r2, %r0, 40;" + heads + ends, block=3)
    assert results == [depth + depth - 40 * thread for thread in range(3)]
    assert counters["versions"] > 2
