"""Stubs, against a mock of the runtime that they are for."""

import pytest
from support import FIXTURES, kernspect, tool
from support.hip import PROGRAMS, RESOURCES, device_clang, require_hipcc, riscv_clang, run, write

HIP = FIXTURES / "hip"


def registrations(stub):
    program = stub.with_name("program")
    run(tool("c++"), "-Wall", "-Wextra", "-Werror", stub, PROGRAMS / "mock_runtime.cpp", "-o", program)
    return run(program).stdout.splitlines()


def test_each_kernel_registers_its_arguments_and_has_a_handle_of_its_own(tmp_path):
    warnings = kernspect("stub", HIP / "rv32.elf", "-o", tmp_path / "stub.cpp").stderr
    image = (HIP / "plain.vxbin").read_bytes()
    own = f"own {len(image)} {sum(image)}"
    assert sorted(registrations(tmp_path / "stub.cpp")) == [
        f"_Z10structured4Vec3i {own} {{0,12,4,0}} {{12,4,4,0}}",
        f"_Z5mixedPfiPdc {own} {{0,4,4,1}} {{4,4,4,0}} {{8,4,4,1}} {{12,1,1,0}}",
        f"_Z6simplePii {own} {{0,4,4,1}} {{4,4,4,0}}",
        f"_Z8by_valuec5Mixed {own} {{0,1,1,0}} {{4,16,4,0}}",
    ]
    (warning,) = warnings.splitlines()
    assert "'m' has another layout on the host (32 bytes) than on the device (16)" in warning
    assert '{1, 1, 8, 8, 4, 4, "m.count"}' in (tmp_path / "stub.cpp").read_text()
    assert kernspect("stub", HIP / "rv64.elf").stderr == ""


def test_any_name_compiles(tmp_path):
    names = ["int", "1st", "a.b", "a_b", "a$b", "__x", "é", "*/", "??/", "%s", "kernspect_image"]
    marked = '__attribute__((section("hip_kernels")))'
    source = "".join(
        f'void k{i}() asm("{name}"); {marked} void k{i}() {{}}\n' for i, name in enumerate(names)
    )
    run(
        *riscv_clang(64),
        "-g",
        "-w",
        "-nostdlib",
        "-fuse-ld=lld",
        "-Wl,-N,--section-start=hip_kernels=0x1000,-e0x1000",
        write(tmp_path / "k.cpp", source),
        "-o",
        tmp_path / "k.elf",
    )
    kernspect("stub", tmp_path / "k.elf", "-o", tmp_path / "stub.cpp")
    assert sorted(line.split()[0] for line in registrations(tmp_path / "stub.cpp")) == sorted(names)


@pytest.mark.parametrize("route", ["plugin", "pass"])
def test_the_compiler_writes_the_stub_as_it_goes(route, tmp_path):
    require_hipcc()
    flags = [f"-fplugin={RESOURCES}/{route}.so"]
    if route == "plugin":
        flags += ["-fplugin-arg-kernspect-stub=stub.cpp", "-fplugin-arg-kernspect-image=k.vxbin"]
    else:
        flags += [f"-fpass-plugin={RESOURCES}/pass.so", "-g", "-mllvm", "-kernspect-stub=stub.cpp"]
        flags += ["-mllvm", "-kernspect-image=k.vxbin"]
    source = write(tmp_path / "k.hip", "__attribute__((global)) void simple(int* a, int n) {}")
    run(*device_clang(64), *flags, "-c", source, cwd=tmp_path)
    (tmp_path / "k.vxbin").write_bytes(b"\1\2\3")
    assert registrations(tmp_path / "stub.cpp") == ["_Z6simplePii own 3 6 {0,8,8,1} {8,4,4,0}"]
    assert (tmp_path / "k.layout.json").exists()
