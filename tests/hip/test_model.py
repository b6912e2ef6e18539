"""Our model of Vortex runs what the hardware would, and refuses each mistake that it promises to catch."""

import ctypes
import struct

import pytest
from support import BUILD, tool
from support.hip import require_hipcc, riscv_clang, run, write

# A test's code starts on four lanes. t0 has the lane's number, t1 its lowest bit, and a0 the lane's own word.
FRAME = r"""
.macro tmc mask;          .insn r 0x0B, 0, 0, x0, \mask, x0;     .endm
.macro split depth, test; .insn r 0x0B, 2, 0, \depth, \test, x0; .endm
.macro join depth;        .insn r 0x0B, 3, 0, x0, \depth, x0;    .endm
.macro pred test, mask;   .insn r 0x0B, 5, 0, x0, \test, \mask;  .endm
  li t0, 15; tmc t0
  csrr t0, 0xCC0; andi t1, t0, 1
  csrr a0, 0x340; slli a1, t0, 2; add a0, a0, a1
  {}
  sw a1, 0(a0); tmc zero
"""


@pytest.fixture
def launch(tmp_path, monkeypatch, capfd):
    def assemble_and_run(code, machine=""):
        """Returns a1 of each lane, or the model's complaint."""
        require_hipcc()
        source = write(tmp_path / "code.s", FRAME.format(code))
        run(*riscv_clang(32), "-mno-relax", "-w", "-c", source, "-o", tmp_path / "code.o")
        run(tool("llvm-objcopy-19"), "-O", "binary", tmp_path / "code.o", tmp_path / "code")
        vxbin = struct.pack("<QQ", 0x80000000, 0x80001000) + (tmp_path / "code").read_bytes()

        monkeypatch.setenv("VORTEX_MODEL", machine)
        driver, size = ctypes.CDLL(BUILD / "vortex-model" / "libvortex.so"), ctypes.c_uint64
        device, image, buffer = (ctypes.c_void_p() for _ in range(3))
        words = (ctypes.c_int32 * 4)()
        assert driver.vx_dev_open(ctypes.byref(device)) == 0
        assert driver.vx_upload_kernel_bytes(device, vxbin, size(len(vxbin)), ctypes.byref(image)) == 0
        assert driver.vx_mem_alloc(device, size(64), 3, ctypes.byref(buffer)) == 0
        assert driver.vx_start(device, image, buffer) == 0
        has_failed = driver.vx_ready_wait(device, size(200)) != 0
        assert driver.vx_copy_from_dev(words, buffer, size(0), size(16)) == 0
        driver.vx_dev_close(device)
        return capfd.readouterr().err if has_failed else list(words)

    return assemble_and_run


def converted(mode):
    """The lanes convert -1.5, -0.5, 0.5 and 1.5."""
    return (
        f"slli a1, t0, 1; addi a1, a1, -3; fcvt.s.w f0, a1; lui a1, 0x3f000; fmv.w.x f1, a1\n"
        f"fmul.s f0, f0, f1; fcvt.w.s a1, f0, {mode}"
    )


RESULTS = {
    "split a2, t1; li a1, 5; beqz t1, 1f; li a1, 7; 1: join a2": [5, 7, 5, 7],
    "csrr a2, 0xCC4; li a1, 0; 1: addi a1, a1, 1; sgt a3, t0, a1; pred a3, a2; bnez a3, 1b": [1, 1, 2, 3],
    "li a1, -7; div a1, a1, t0": [-1, -7, -3, -2],
    "li a1, 9; .insn r 0x33, 5, 7, a1, a1, t1": [0, 9, 0, 9],  # czero.eqz
    converted("rne"): [-2, 0, 0, 2],
    converted("rtz"): [-1, 0, 0, 1],
    converted("rdn"): [-2, -1, 0, 1],
    converted("rup"): [-1, 0, 1, 2],
    converted("rmm"): [-2, -1, 1, 2],
}


def test_lanes_get_what_the_specification_says(launch):
    assert {code: launch(code) for code in RESULTS} == RESULTS


def test_registers_and_fresh_memory_hold_garbage(launch):
    assert len({0, *launch("mv a1, s5")}) == 5
    assert 0 not in launch("lw a1, 0(a0)")


@pytest.mark.parametrize(
    ("code", "machine", "complaint"),
    [
        ("beqz t1, 1f; nop; 1:", "", "a divergent branch, which only lanes 0x5 take"),
        ("auipc a2, 0; add a2, a2, a1; jr a2", "", "disagree about the target of a jump"),
        ("li a2, 3; join a2", "", "an unbalanced join"),
        ("split a2, t1; beqz t1, 1f; join a2; 1: join a2", "", "reached another join"),
        ("lw a1, 64(a0)", "", "a stray read"),
        ("auipc a2, 0; sw a1, 0(a2)", "", "a stray write"),
        ("li a2, 0xffff1000; sw a1, 0(a2)", "", "a stray write"),
        ("lw a1, 2(a0)", "", "an unaligned access"),
        ("amoadd.w a1, t0, (a0)", "atomics=0", "has no instruction"),
        (".insn r 0x33, 5, 7, a1, a1, t1", "zicond=0", "has no instruction"),
        ("1: j 1b", "", "the time ran out"),
    ],
)
def test_a_mistake_fails_the_launch(code, machine, complaint, launch):
    assert complaint in launch(code, machine)
