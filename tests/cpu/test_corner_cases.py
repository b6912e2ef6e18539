"""Corners where the obvious reading of an instruction is wrong. Each test names the source of its values."""

import numpy as np
import pytest
from support import CASES, kernspect, write_ptx
from support.cpu import apply, entry, launch

ONE = ["--device", "cpu", "--grid", 1]
SMALLEST_NORMAL = 0x00800000


def bits(*values, dtype="u4"):
    return np.array(values, dtype)


def test_a_64_bit_field_uses_its_whole_position_and_length():
    # ptxas folds both to 0, and the 32-bit forms use only the low 8 bits, as the ISA says.
    (result, _, _) = launch(
        CASES / "launch-faults" / "bit_fields.ptx", "bit_fields", np.ones(2, "u8"), 260, 8
    )
    assert result.tolist() == [0, 0]


def test_a_result_is_flushed_even_if_it_would_round_up_as_a_subnormal(tmp_path):
    # These are what ptxas folds the same constants to.
    a, b = bits(0x3F7FFFFF, 0x3F7FFFFE), bits(SMALLEST_NORMAL, SMALLEST_NORMAL + 1)
    assert apply(tmp_path, "mul.rn.ftz.f32 d, a, b", "u4", a, b).tolist() == [0, SMALLEST_NORMAL]
    wide = bits(0x380FFFFFE0000000, 0x380FFFFFFFFFFFFF, dtype="u8")
    assert apply(tmp_path, "cvt.rn.ftz.f32.f64 d, a", "u4", wide).tolist() == [0, SMALLEST_NORMAL]
    (result,) = launch(CASES / "launch-faults" / "flush_to_zero.ptx", "flush_to_zero", np.ones(2, "f4"))
    assert result.tolist() == [0, 0]


def test_a_conversion_to_f16_does_not_flush_its_input():
    # ptxas drops .ftz from this conversion.
    result, _ = launch(
        CASES / "launch-faults" / "half_conversion.ptx", "half_conversion", np.zeros(1, "u2"), "u32:1"
    )
    assert result.tolist() == [1]


@pytest.mark.parametrize(("dynamic", "total"), [(0, 0), (100, 128), (128, 128), (129, 256)])
def test_the_total_of_shared_memory_is_rounded_up(dynamic, total):
    # ISA 10.30.
    (result,) = launch(
        CASES / "mismatches" / "total_shared.ptx", "k", np.ones(1, "u4"), flags=["--shared", dynamic]
    )
    assert result.tolist() == [total]


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
@pytest.mark.parametrize(
    ("path", "words", "message"),
    [
        ("mismatches/local_atomic.ptx", ["k"], "local memory"),
        ("mismatches/misaligned_wmma.ptx", ["k", "f16[512]", "--block", 32], "aligned"),
        ("mismatches/exited_warp.ptx", ["k", "--block", 64], "deadlock"),
        ("wrong-answers/old_subnormals.ptx", ["twice", "f32[1]", "1e-40"], "sm_1"),
        ("wrong-answers/opencl_groups.ptx", ["extent", "u32[6]", "--block", 2], "%envreg6"),
    ],
)
def test_what_has_no_known_result_gives_none(path, words, message, engine):
    assert message in kernspect("run", CASES / path, *words, *ONE, "--engine", engine, code=1).stderr


def test_the_offsets_of_opencl_read_as_zero(tmp_path):
    path = write_ptx(
        tmp_path, entry("mov.b32 %r1, %envreg0; mov.b32 %r2, %envreg3; st.global.v2.u32 [%rd0], {%r1, %r2};")
    )
    assert launch(path, "k", np.ones(2, "u4"))[0].tolist() == [0, 0]
