"""The host's side of HIP beyond a plain launch: modules, managed variables, the heap and occupancy."""

import functools
import struct

import pytest
from support import FIXTURES, kernspect, tool
from support.hip import PROGRAMS, RESOURCES, WIDTHS, hipcc, on_model, require_hipcc, run, write

OURS = [f"-I{RESOURCES}/include", f"-L{RESOURCES}", "-lkernspect-hip", f"-Wl,-rpath,{RESOURCES}"]


@pytest.mark.parametrize("width", WIDTHS)
def test_managed_variables_the_heap_occupancy_and_memory(width, tmp_path):
    hipcc("--arch", f"rv{width}", f"-DWIDTH={width}", PROGRAMS / "host_api.hip", cwd=tmp_path)
    result = run(tmp_path / "a.out")
    assert result.stdout.startswith("ok ")
    assert "is from a kernel's malloc" in result.stderr
    assert result.stderr.count("kernel 'free_badly(int, int*)'") == 3
    assert ("'length' is 4294967296, which does not fit" in result.stderr) == (width == 32)
    assert ("a pointer leads to byte 0 of 'length'" in result.stderr) == (width == 32)
    assert run(tmp_path / "a.out", env=on_model(width, cores=2, atomics=1)).stdout == result.stdout


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    require_hipcc()
    program = tmp_path_factory.mktemp("modules") / "modules"
    run(tool("c++"), "-Wall", "-Wextra", "-Werror", PROGRAMS / "modules.cpp", *OURS, "-o", program)
    return program


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    @functools.cache
    def once(width):
        path = tmp_path_factory.mktemp("module") / "module.elf"
        flag = "--device-only" if width == 32 else "--genco"
        hipcc("--arch", f"rv{width}", flag, PROGRAMS / "module.hip", "-o", path)
        return path

    return once


@pytest.mark.parametrize("form", ["elf", "vxbin"])
@pytest.mark.parametrize("width", WIDTHS)
def test_a_module_is_launched_and_its_variables_are_reached(width, form, modules, module, tmp_path):
    path = module(width)
    if form == "vxbin":
        path = tmp_path / "module.vxbin"
        kernspect("vxbin", module(width), "--metadata", "-o", path)
    result = run(modules, "use", path)
    assert result.stdout.startswith("ok ")
    assert "'twice' is ambiguous; name one of _Z5twicei, _Z5twicef" in result.stderr
    assert "did you mean 'release'?" in result.stderr
    assert "the buffer has 31 bytes, but on the host 'step' of 'add' ends at byte 32" in result.stderr
    assert run(modules, "use", path, env=on_model(width)).stdout == result.stdout


def test_what_is_no_module_for_this_device_is_refused(modules, module, tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    good = module(32).read_bytes()
    kernspect("vxbin", module(32), "--metadata", "-o", tmp_path / "whole")
    vxbin = (tmp_path / "whole").read_bytes()
    endless = vxbin[:8] + struct.pack("<Q", 1 << 40) + vxbin[16:]
    cases = [
        (module(32), "Success", ""),
        (module(64), "ErrorNoBinaryForGpu", "this code is for rv64, but the device is rv32"),
        (modules, "ErrorNoBinaryForGpu", "it is a program or an object for a host"),
        (saved("amd", b"__CLANG_OFFLOAD_BUNDLE__" + bytes(64)), "ErrorNoBinaryForGpu", "code for AMD's GPUs"),
        (FIXTURES / "hip" / "rv32.elf", "ErrorInvalidImage", "kernspect-hipcc did not link it"),
        (FIXTURES / "hip" / "plain.vxbin", "ErrorInvalidImage", "kernspect vxbin --metadata"),
        (saved("empty", b""), "ErrorInvalidImage", "neither an ELF file nor a vxbin"),
        (saved("short", good[:5000]), "ErrorInvalidImage", "short' is damaged at byte"),
        (
            saved("json", good.replace(b'"host_symbol"', b'"host_cymbal"')),
            "ErrorInvalidImage",
            "json' is damaged",
        ),
        (saved("endless", endless), "ErrorInvalidImage", "more than the device has"),
    ]
    result = run(modules, "load", *(path for path, _, _ in cases), tmp_path / "absent")
    expected = [f"hip{error} hip{error}" for _, error, _ in cases]
    assert result.stdout.splitlines() == [*expected, "hipErrorFileNotFound hipErrorInvalidImage"]
    assert [cause for _, _, cause in cases if cause not in result.stderr] == []


@pytest.mark.parametrize("beside", [[], OURS], ids=["alone", "in front of ours"])
def test_the_older_runtime_gets_no_handle_for_our_image(beside, module, tmp_path):
    assert kernspect("stub", module(32), "add", "-o", tmp_path / "stub.cpp").stderr == ""
    check = write(
        tmp_path / "check.cpp",
        """#include <cstdlib>
        extern "C" void* add_handle;
        __attribute__((destructor)) static void check() { std::_Exit(add_handle == nullptr ? 3 : 4); }""",
    )
    sources = [tmp_path / "stub.cpp", PROGRAMS / "mock_runtime.cpp", check]
    run(tool("c++"), *sources, "-Wl,--no-as-needed", *beside, cwd=tmp_path)
    assert "the kernel add cannot be launched" in run(tmp_path / "a.out", code=3).stderr


def test_vortex_3_is_refused_by_name(modules, module, tmp_path):
    source = write(
        tmp_path / "driver.c", "int vx_dev_open() { return 0; } int vx_enqueue_launch() { return 0; }"
    )
    run(tool("cc"), "-shared", "-fPIC", source, "-o", tmp_path / "libvortex.so")
    result = run(modules, "load", module(32), env={"VORTEX_DRIVER": "simx", "LD_LIBRARY_PATH": str(tmp_path)})
    assert result.stdout == "hipErrorNoDevice hipErrorNoDevice\n"
    assert "is Vortex 3.0 or later" in result.stderr
