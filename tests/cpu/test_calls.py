"""Calls that the optimiser inlines, and stack variables that it moves into registers.

`launch` and `fault` also run each of these with no optimiser, and so with real calls and a real stack.
"""

import numpy as np
import pytest
from support import nvcc
from support.cpu import fault, launch, per_thread

THREADS = 40


def function(body, variables=""):
    """A function `f` from the word in %x to the word in %y."""
    return f""".func (.param .b32 result) f(.param .b32 argument) {{
      .reg .b32 %x, %y; .reg .b64 %address; .reg .pred %p; {variables}
      ld.param.b32 %x, [argument]; {body} st.param.b32 [result], %y; ret; }}"""


def call(result, argument, guard=""):
    return f"""{{ .param .b32 given; .param .b32 taken; st.param.b32 [given], {argument};
      {guard} call (taken), f, (given); ld.param.b32 {result}, [taken]; }}"""


def test_a_guarded_call_is_for_some_lanes_alone(tmp_path):
    body = (
        "setp.lt.u32 %p1, %r0, 9;" + call("%r1", "%r0", "@!%p1") + "bar.sync 0; ld.shared.u32 %r1, [total];"
    )
    callee = ".shared .u32 total;" + function("atom.shared.add.u32 %y, [total], %x; mov.u32 %y, 0;")
    assert per_thread(tmp_path, body, THREADS, callee) == [sum(range(9, THREADS))] * THREADS


def test_an_early_return_leaves_the_function_but_not_the_kernel(tmp_path):
    callee = function("st.param.b32 [result], 5; setp.lt.u32 %p, %x, 3; @%p ret; add.u32 %y, %x, 100;")
    results = per_thread(tmp_path, call("%r1", "%r0") + "add.u32 %r1, %r1, 1;", THREADS, callee)
    assert results == [6 if thread < 3 else thread + 101 for thread in range(THREADS)]


def test_two_calls_have_a_loop_each(tmp_path):
    callee = function(
        "mov.u32 %y, 0; AGAIN: add.u32 %y, %y, %x; sub.s32 %x, %x, 1; setp.gt.s32 %p, %x, 0; @%p bra AGAIN;"
    )
    results = per_thread(tmp_path, call("%r2", "%r0") + call("%r1", "%r2"), THREADS, callee)
    assert results == [sum(range(sum(range(thread + 1)) + 1)) for thread in range(THREADS)]


def test_two_calls_share_the_function_s_shared_variable(tmp_path):
    callee = function(
        """mov.u64 %address, last; mov.u32 %y, %tid.x; mad.wide.u32 %address, %y, 4, %address;
           ld.shared.u32 %y, [%address]; st.shared.u32 [%address], %x;""",
        f".shared .align 4 .u32 last[{THREADS}];",
    )
    results = per_thread(tmp_path, call("%r2", "%r0") + call("%r1", 99), THREADS, callee)
    assert results == list(range(THREADS))


def test_an_argument_may_serve_two_calls(tmp_path):
    body = """.param .b32 given; .param .b32 taken; st.param.b32 [given], %r0;
      call (taken), f, (given); ld.param.b32 %r2, [taken];
      call (taken), f, (given); ld.param.b32 %r3, [taken]; add.u32 %r1, %r2, %r3;"""
    results = per_thread(tmp_path, body, THREADS, function("add.u32 %y, %x, 1;"))
    assert results == [2 * thread + 2 for thread in range(THREADS)]


STACK = ".local .align 8 .b8 own[16]; mov.u64 %rd1, own; cvta.local.u64 %rd2, %rd1;"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("st.u32 [%rd2+4], %r0; ld.local.u32 %r1, [own+4];", lambda t: t),
        ("sub.u32 %r2, 0, %r0; st.u8 [%rd2], %r2; ld.u8 %r1, [%rd2];", lambda t: -t % 256),
        ("sub.u32 %r2, 0, %r0; st.u8 [%rd2], %r2; ld.s8 %r1, [%rd2];", lambda t: -t % 2**32),
        ("mul.lo.u32 %r2, %r0, 0x10101; st.u32 [%rd2], %r2; ld.u16 %r1, [%rd2];", lambda t: 0x101 * t),
        ("shl.b32 %r2, %r0, 16; st.u32 [%rd2], %r2; ld.u16 %r1, [%rd2+2];", lambda t: t),
        ("st.u32 [%rd2], 0x700; st.u8 [%rd2], %r0; ld.u32 %r1, [%rd2];", lambda t: 0x700 + t),
        ("st.v2.u32 [%rd2+8], {5, %r0}; ld.v2.u32 {_, %r1}, [%rd2+8];", lambda t: t),
        ("st.v2.u32 [%rd2], {5, %r0}; ld.u64 %rd3, [%rd2]; mov.b64 {%r2, %r1}, %rd3;", lambda t: t),
        (
            "st.u32 [%rd2], 9; setp.lt.u32 %p1, %r0, 4; @%p1 st.u32 [%rd2], %r0; ld.u32 %r1, [%rd2];",
            lambda t: t if t < 4 else 9,
        ),
        # An access whose place is not known can reach a slot whose place is.
        (
            "st.v2.u32 [%rd2], {1, 2}; and.b32 %r2, %r0, 1; mad.wide.u32 %rd3, %r2, 4, %rd2;"
            "st.u32 [%rd3], 8; ld.u32 %r1, [%rd2];",
            lambda t: 1 if t % 2 else 8,
        ),
        # So can an address that went through the stack itself.
        (
            "st.u64 [%rd2+8], %rd2; ld.u64 %rd3, [%rd2+8]; st.u32 [%rd3], %r0; ld.u32 %r1, [%rd2];",
            lambda t: t,
        ),
    ],
)
def test_a_stack_variable_behaves_as_its_bytes_do(body, wanted, tmp_path):
    assert per_thread(tmp_path, STACK + body, THREADS) == [wanted(thread) for thread in range(THREADS)]


@pytest.mark.parametrize(
    ("access", "message"),
    [("st.u32 [%rd2+16], 1;", "local memory"), ("st.u32 [%rd2+2], 1;", "misaligned")],
)
def test_a_bad_access_to_the_stack_is_still_a_fault(access, message, tmp_path):
    assert message in fault(tmp_path, STACK + "st.u32 [%rd2+8], 1;" + access)


CPLUSPLUS = """
struct Mixed { signed char small; unsigned short half; float real; double wide; int pair[2]; };

__device__ Mixed changed(Mixed value, signed char by, bool negates) {
  value.small += by;
  value.half *= 3;
  value.real = negates ? -value.real : value.real;
  value.wide += value.pair[by & 1];
  return value;
}

__device__ void exchange(int& a, int& b) { const int old = a; a = b; b = old; }

extern "C" __global__ void k(double* out) {
  const int t = threadIdx.x;
  Mixed first = {static_cast<signed char>(-t), static_cast<unsigned short>(1000 * t), 0.5f * t, 0.25, {t, 7}};
  exchange(first.pair[0], first.pair[1]);
  const Mixed second = changed(first, static_cast<signed char>(t - 100), t % 3 == 0);
  const double results[] = {double(first.small), double(second.small), double(second.half),
                            second.real, second.wide};
  for (int i = 0; i < 5; ++i) out[5 * t + i] = results[i];
}
"""


def test_a_debug_build_passes_structs_by_value_and_numbers_by_reference(tmp_path):
    path = nvcc(tmp_path, CPLUSPLUS, "-arch=sm_80", "-ptx", "-G")
    assert "call.uni" in path.read_text()
    wanted = [
        [-t, -100, 3000 * t % 2**16, -0.5 * t if t % 3 == 0 else 0.5 * t, 0.25 + (t if t % 2 else 7)]
        for t in range(THREADS)
    ]
    assert launch(path, "k", np.zeros((THREADS, 5)), block=THREADS)[0].tolist() == wanted
