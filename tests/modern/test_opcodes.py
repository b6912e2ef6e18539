"""Which instructions the CPU device takes, of those in tests/ptx/valid_instructions.txt."""

from collections import defaultdict

import pytest
from check_mutations import OPCODES, read_samples, write_module
from support import kernspect
from support.cpu import per_thread


def is_taken(sample, path):
    """Its operands are all zero, so it may well fault."""
    write_module(path, {0: sample})
    shape = ["--grid", 1, "--block", 128, "--timeout", 0.2, "--device", "cpu", "--engine", "interpreter"]
    result = kernspect("run", path, "k0", "u64:0", *shape, code=None)
    return "does not support" not in result.stderr and (
        "ran k0" in result.stderr or "block (0,0,0)" in result.stderr
    )


def test_every_opcode_but_multimem_runs(tmp_path):
    samples = defaultdict(list)
    for sample in read_samples():
        samples[sample.opcode()].append(sample)
    # Its one sample also compares depths.
    samples["tld4"] = [each._replace(operands=each.operands[:2]) for each in samples["tld4"]]
    refused = [
        name for name in OPCODES if not any(is_taken(each, tmp_path / "k.ptx") for each in samples[name])
    ]
    assert refused == ["multimem.ld_reduce", "multimem.red", "multimem.st"]


@pytest.mark.parametrize(
    ("instruction", "wanted"),
    [
        ("vadd4.u32.u32.u32 %r1, %r2, %r3, %r4", 0x44332211),
        ("vadd4.u32.u32.u32 %r1.b31, %r2.b0123, %r3.b4400, %r4", 0x11BB04DD),
        ("vmax2.u32.u32.u32.add %r1.h0, %r2.h03, %r3.h21, %r4", 0xAABBCCDD + 0x4030),
    ],
)
def test_a_packed_video_instruction_picks_its_parts_from_both_sources(instruction, wanted, tmp_path):
    start = "mov.b32 %r2, 0x04030201; mov.b32 %r3, 0x40302010; mov.b32 %r4, 0xAABBCCDD;"
    assert per_thread(tmp_path, f"{start} {instruction};", threads=1) == [wanted]
