import signal
import subprocess

import pytest
from support import EXAMPLES, FIXTURES, KERNSPECT, kernspect, report, write_ptx
from support.cpu import entry, fault

MALLOC = ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);"


def test_an_overrun_names_everything_and_saves_nothing(tmp_path):
    path = write_ptx(
        tmp_path,
        '.file 1 "fill.cu"\n'
        + entry("""mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 256, %r0;
      mad.wide.u32 %rd1, %r1, 4, %rd0;\n.loc 1 42 3\nst.global.u32 [%rd1], 1;""").replace("out", "y"),
    )
    result = kernspect(
        "run",
        path,
        "k",
        "u32[1030]",
        "--device",
        "cpu",
        "--grid",
        5,
        "--save",
        f"y={tmp_path / 'y.npy'}",
        code=1,
    )
    assert result.stderr.splitlines()[0] == (
        f"{path}:13:1: error: kernel 'k', block (4,0,0), thread (6,0,0): "
        "write of 4 bytes at 4120, past the end of `y` (4120 bytes) (from fill.cu:42)"
    )
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize(
    ("body", "before", "message"),
    [
        ("ld.global.u32 %r1, [%rd0+-4];", "", "read of 4 bytes at -4, before the start of `out` (16 bytes)"),
        ("ld.global.v2.u32 {%r1, %r2}, [%rd0+4];", "", "misaligned read of 8 bytes at 4 in `out`"),
        (
            "atom.global.exch.b64 %rd1, [%rd0+16], 1;",
            "",
            "atomic update of 8 bytes at 16, past the end of `out`",
        ),
        ("mov.u64 %rd1, 0x123456789abcdef0; st.u8 [%rd1], 0;", "", "not the address of any buffer"),
        (
            "st.shared.u32 [s+8], 0;",
            ".shared .u32 s[2];",
            "at 8, past the end of shared memory (8 bytes, of which 0 are dynamic)",
        ),
        (
            "mov.u32 %r1, s; st.shared.u32 [%r1+-4], 0;",
            ".shared .u32 s[2];",
            "at -4, before the start of shared memory",
        ),
        (".local .u32 l[2]; st.local.u32 [l+8], 0;", "", "past the end of the thread's local memory"),
        ("ld.global.u32 %r1, [g+4];", ".global .u32 g;", "past the end of the variable `g` (4 bytes)"),
        (
            "cvta.const.u64 %rd1, c; st.u32 [%rd1], 0;",
            ".const .u32 c;",
            "in the variable `c`, which is read-only",
        ),
        (
            "cvta.shared.u64 %rd1, s; st.global.u32 [%rd1], 0;",
            ".shared .u32 s;",
            "not in the .global state space",
        ),
        ("ld.param.u64 %rd1, [out+8];", "", "past the end of the kernel's parameters"),
        (
            "call (%rd1), malloc, (8); call free, (%rd1); st.u32 [%rd1], 0;",
            MALLOC,
            "in a block from malloc, which has been freed",
        ),
        ("call (%rd1), malloc, (8); call free, (%rd1); call free, (%rd1);", MALLOC, "has been freed already"),
        (
            "call (%rd1), malloc, (6); st.u32 [%rd1+4], 0;",
            MALLOC,
            "past the end of a block from malloc (6 bytes)",
        ),
        ("call f;", ".func f() { call f; ret; }", "stack overflow"),
        ("call f;", ".func f() { .local .b8 big[4096]; call f; ret; }", "stack overflow"),
        ("P: .callprototype _ (); call %rd0, P;", "", "which is no function"),
        ("call f;", ".extern .func f();", "'f' is not defined in this module"),
        ("trap;", "", "the kernel ran 'trap'"),
        ("mov.u32 %r1, 16; bar.sync %r1;", "", "there is no barrier 16"),
        ("T: .branchtargets A; brx.idx 3, T; A:", "", "branch to target 3 of 1"),
        (
            "tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%rd1, {%r0}];",
            "",
            "0x0 is no texture object",
        ),
        ("movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r0;", "", "needs all 32 threads of a warp"),
    ],
)
def test_a_fault_says_what_went_wrong(body, before, message, tmp_path):
    found = fault(tmp_path, body, before=before)
    assert "error: kernel 'k', block (0,0,0), thread (0,0,0): " in found
    assert message in found


def test_a_null_pointer_names_the_argument():
    result = kernspect(
        "run",
        EXAMPLES / "saxpy.ptx",
        "saxpy",
        1,
        2.0,
        "null",
        "f32[1]",
        "--device",
        "cpu",
        "--grid",
        1,
        code=1,
    )
    assert "read of 4 bytes at 0, through a null pointer (`param_2` is null)" in result.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("shr.u32 %r1, %r0, 5; bar.sync %r1;", "deadlock"),
        (
            "setp.lt.u32 %p1, %r0, 32;\n@%p1 bar.sync 0;\n@!%p1 bar.sync 1;",
            "32 threads from (32,0,0) at barrier 1 on line 11",
        ),
        ("bar.sync 0, 96;", "64 threads from (0,0,0) at barrier 0, for 96 threads,"),
        (
            "setp.lt.u32 %p1, %r0, 5; @%p1 bar.warp.sync -1; bar.sync 0;",
            "5 threads from (0,0,0) at 'bar.warp.sync'",
        ),
    ],
)
def test_a_deadlock_says_who_waits_where(body, message, tmp_path):
    assert message in fault(tmp_path, body, block=64)


def test_a_timeout_stops_every_worker(tmp_path):
    path = write_ptx(tmp_path, entry("L: bra L;"))
    error = report("run", path, "k", "null", "--device", "cpu", "--grid", 8, "--timeout", 0.1, code=1)[
        "errors"
    ][0]
    assert (error["code"], error["line"]) == ("timeout", 9)


def test_ctrl_c_stops_a_run(tmp_path):
    # The kernel prints without end, so output shows that it is running.
    before = (
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, "
        ".param .b64 a); .global .b8 text[] = {120, 10, 0};"
    )
    path = write_ptx(
        tmp_path, entry("mov.u64 %rd1, text; L: call (%r1), vprintf, (%rd1, 0); bra L;", before=before)
    )
    command = [
        KERNSPECT,
        "run",
        path,
        "k",
        "u8[1]",
        "--device",
        "cpu",
        "--grid",
        "1",
        "--save",
        f"0={tmp_path / 'out'}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "x\n"
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "interrupted" in errors
    assert not (tmp_path / "out").exists()


def test_a_cubin_alone_says_how_to_rebuild():
    message = kernspect("run", FIXTURES / "layouts.sm_80.cubin", "staged", "--device", "cpu", code=1).stderr
    assert "there is no PTX here, only sm_80 cubin; rebuild with nvcc -ptx" in message
