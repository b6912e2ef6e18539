"""Divergence, barriers, warp exchanges and calls."""

import numpy as np
import pytest
from support import kernspect, write_ptx
from support.cpu import HOPPER, entry, launch, per_thread

ODD = "and.b32 %r9, %r0, 1; setp.eq.u32 %p1, %r9, 1;"


@pytest.mark.parametrize("space", ["shared", "global"])
def test_a_spin_lock_within_a_warp_finishes(space, tmp_path):
    body = f"""SPIN: atom.{space}.cas.b32 %r2, [lock], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra SPIN;
      ld.volatile.{space}.u32 %r1, [count]; add.u32 %r3, %r1, 1; st.volatile.{space}.u32 [count], %r3;
      atom.{space}.exch.b32 %r2, [lock], 0; mov.u32 %r0, %r1;"""
    # Each thread writes its ticket at the place with that number, so the order does not show.
    assert per_thread(tmp_path, body, 100, before=f".{space} .u32 lock, count;") == list(range(100))


def test_a_wait_with_plain_loads_finishes_too(tmp_path):
    body = (
        f"{ODD} @%p1 bra SET; WAIT: ld.shared.u32 %r1, [flag]; setp.eq.u32 %p2, %r1, 0; "
        f"@%p2 bra WAIT; SET: st.shared.u32 [flag], 5; mov.u32 %r1, 5;"
    )
    assert per_thread(tmp_path, body, before=".shared .u32 flag;") == [5] * 32


def test_lanes_come_together_after_a_loop_that_is_placed_last(tmp_path):
    body = (
        "mov.u32 %r2, 0; bra LOOP; DONE: activemask.b32 %r1; bra END; LOOP: add.u32 %r2, %r2, 1; "
        "setp.gt.u32 %p1, %r2, %r0; @%p1 bra DONE; bra LOOP; END:"
    )
    assert per_thread(tmp_path, body) == [0xFFFFFFFF] * 32


def test_shuffles_on_two_paths_meet(tmp_path):
    body = f"""{ODD} @%p1 bra ODD; add.u32 %r2, %r0, 100; shfl.sync.bfly.b32 %r1, %r2, 1, 31, -1; bra END;
      ODD: add.u32 %r3, %r0, 200; shfl.sync.bfly.b32 %r1, %r3, 1, 31, -1; END:"""
    assert per_thread(tmp_path, body) == [(lane ^ 1) + (100 if lane % 2 else 200) for lane in range(32)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("shfl.sync.up.b32 %r1, %r0, 3, 0x1800, -1;", lambda t: t - 3 if t % 8 >= 3 else t),
        ("shfl.sync.down.b32 %r1, %r0, 3, 0x181f, -1;", lambda t: t + 3 if t % 8 < 5 else t),
        ("shfl.sync.idx.b32 %r1, %r0, 10, 0x181f, -1;", lambda t: t // 8 * 8 + 2),
        ("shfl.sync.down.b32 %r2|%p2, %r0, 30, 31, -1; selp.u32 %r1, 1, 0, %p2;", lambda t: t % 32 < 2),
        (f"{ODD} vote.sync.ballot.b32 %r1, !%p1, -1;", lambda t: 0x55555555),
        (
            f"{ODD} selp.b32 %r2, 0xaaaaaaaa, 0x55555555, %p1; "
            f"vote.sync.uni.pred %p2, %p1, %r2; selp.u32 %r1, 1, 0, %p2;",
            lambda t: 1,
        ),
        ("shr.u32 %r2, %r0, 2; match.any.sync.b32 %r1, %r2, -1;", lambda t: 0xF << (t % 32 // 4 * 4)),
        ("shr.u32 %r2, %r0, 5; match.all.sync.b32 %r1, %r2, -1;", lambda t: 0xFFFFFFFF),
        ("redux.sync.add.u32 %r1, %r0, -1;", lambda t: sum(range(t // 32 * 32, t // 32 * 32 + 32))),
        ("sub.s32 %r2, %r0, 5; redux.sync.min.s32 %r1, %r2, -1;", lambda t: (t // 32 * 32 - 5) % 2**32),
        (f"{ODD} bar.red.popc.u32 %r1, 0, %p1;", lambda t: 32),
    ],
)
def test_a_warp_exchanges_values(text, wanted, tmp_path):
    assert per_thread(tmp_path, text, 64) == [wanted(thread) for thread in range(64)]


def test_a_barrier_does_not_wait_for_threads_that_have_exited(tmp_path):
    body = (
        "setp.ge.u32 %p1, %r0, 40; @%p1 ret; atom.shared.add.u32 %r2, [n], 1; "
        "bar.sync 0; ld.shared.u32 %r1, [n];"
    )
    assert per_thread(tmp_path, body, 128, before=".shared .u32 n;") == [40] * 40 + [0] * 88


def test_named_barriers_order_a_producer_and_a_consumer(tmp_path):
    body = """mov.u32 %r1, 0; mov.u32 %r2, 1; setp.ge.u32 %p1, %r0, 32; @%p1 bra PRODUCE;
      CONSUME: bar.sync 1, 64; ld.shared.u32 %r3, [box]; mad.lo.u32 %r1, %r1, 10, %r3; bar.arrive 2, 64;
        add.u32 %r2, %r2, 1; setp.le.u32 %p2, %r2, 4; @%p2 bra CONSUME; bra END;
      PRODUCE: st.shared.u32 [box], %r2; bar.arrive 1, 64; bar.sync 2, 64;
        add.u32 %r2, %r2, 1; setp.le.u32 %p2, %r2, 4; @%p2 bra PRODUCE; END:"""
    assert per_thread(tmp_path, body, 64, before=".shared .u32 box;") == [1234] * 32 + [0] * 32


def test_an_indexed_branch_sends_each_lane_its_own_way(tmp_path):
    body = (
        "rem.u32 %r2, %r0, 3; mov.u32 %r1, 0; T: .branchtargets A, B, C; brx.idx %r2, T; "
        "A: add.u32 %r1, %r1, 1; B: add.u32 %r1, %r1, 1; C:"
    )
    assert per_thread(tmp_path, body) == [2 - lane % 3 for lane in range(32)]


def test_recursion_keeps_each_call_its_registers_and_frame(tmp_path):
    function = """.func (.reg .b32 r) fib(.reg .b32 n) { .reg .b32 a, b; .reg .pred p; .local .b32 kept;
      mov.b32 r, n; setp.lt.u32 p, n, 2; @p ret; st.local.b32 [kept], n;
      sub.u32 a, n, 1; call (a), fib, (a); ld.local.b32 b, [kept]; sub.u32 b, b, 2; call (b), fib, (b);
      add.u32 r, a, b; ret; }"""
    assert per_thread(tmp_path, "call (%r1), fib, (%r0);", 12, before=function) == [
        0,
        1,
        1,
        2,
        3,
        5,
        8,
        13,
        21,
        34,
        55,
        89,
    ]


def test_variables_have_their_initial_values_and_addresses(tmp_path):
    variables = """.const .u16 grid[2][2] = {{1, 2}, {3, 4}}; .global .f32 real = 2.0;
      .global .u32 list[] = {10, 20, 30};
      .global .u64 pointer = generic(list) + 4;"""
    body = """ld.const.u16 %r1, [grid+4]; ld.global.u64 %rd1, [pointer]; ld.u32 %r2, [%rd1+4];
      add.u32 %r1, %r1, %r2;
      ld.global.f32 %f1, [real]; cvt.rzi.u32.f32 %r2, %f1; mul.lo.u32 %r1, %r1, %r2;"""
    assert per_thread(tmp_path, body, 1, before=variables) == [66]


def test_an_asynchronous_copy_fills_what_it_does_not_read_with_zeros(tmp_path):
    body = """st.shared.v4.u32 [s], {9, 9, 9, 9}; cp.async.cg.shared.global [s], [%rd0], 16, 8;
      cp.async.wait_all;
      ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [s]; st.global.v4.u32 [%rd0], {%r4, %r3, %r2, %r1};"""
    path = write_ptx(tmp_path, entry(body, before=".shared .align 16 .b8 s[16];"))
    assert launch(path, "k", np.array([1, 2, 3, 4], "u4"))[0].tolist() == [0, 0, 2, 1]


def test_blocks_on_many_threads_share_atomics(tmp_path):
    path = write_ptx(tmp_path, entry("red.global.add.u32 [%rd0], 1; red.global.add.f32 [%rd0+4], 1.0;"))
    (result,) = launch(path, "k", np.zeros(2, "u4"), grid="20,5,3", block="7,9,2", flags=["--threads", 4])
    assert (result[0], result.view("f4")[1]) == (300 * 126, 300 * 126)


def test_an_unsupported_instruction_matters_only_when_it_is_reached(tmp_path):
    path = write_ptx(
        tmp_path,
        entry("setp.eq.u32 %p1, %r0, 1;\n@%p1 multimem.st.b32 [%rd0], %r0;"),
        header=HOPPER,
    )
    kernspect("run", path, "k", "null", "--device", "cpu", "--grid", 1, "--block", 1)
    message = kernspect("run", path, "k", "null", "--device", "cpu", "--grid", 1, "--block", 2, code=1).stderr
    assert "k.ptx:10:6: error:" in message
    assert "does not support 'multimem.st.b32'" in message
