"""HIP's headers for kernels. `make test-long` tries every 16-bit value, and many more of the others."""

import re

import pytest
from support import IS_LONG, ROOT, tool
from support.hip import PROGRAMS, RESOURCES, WIDTHS, fallbacks, hipcc, on_model, require_hipcc, run, write

EXHAUSTIVE = ["all"] if IS_LONG else []


def count_checks(*command, **options):
    return int(re.fullmatch(r"ok (\d+)\n", run(*command, **options).stdout)[1])


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["float16", "intrinsics"])
def test_results_equal_the_references(name, width, tmp_path):
    program = tmp_path / name
    # The build for all lanes takes twice as long, and only the model of Vortex would run it.
    lanes = [] if EXHAUSTIVE else ["--one-lane"]
    hipcc("--arch", f"rv{width}", *lanes, PROGRAMS / f"{name}.hip", "-o", program)
    assert count_checks(program, *EXHAUSTIVE) > 500_000
    if EXHAUSTIVE:
        assert count_checks(program, env=on_model(width)) > 500_000


def test_a_plain_compiler_has_the_16_bit_floats(tmp_path):
    require_hipcc()
    program = tmp_path / "float16"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'hip' / 'include'}"]
    others = [
        "-include",
        "hip/hip_complex.h",
        "-include",
        "hip/hip_cooperative_groups.h",
        "-include",
        "complex",
    ]
    run(
        tool("g++"),
        *flags,
        *others,
        "-x",
        "c++",
        PROGRAMS / "float16.hip",
        "-o",
        program,
        f"-L{RESOURCES}",
        f"-Wl,-rpath,{RESOURCES}",
        "-lkernspect-hip",
    )
    assert count_checks(program, *EXHAUSTIVE) > 500_000


@pytest.mark.parametrize("width", WIDTHS)
def test_cooperative_groups(width, tmp_path):
    program = tmp_path / "groups"
    # CMake's target names the headers by -I, which makes them no system headers.
    flags = ["-v", "-D__HIP_PLATFORM_AMD__", f"-I{ROOT / 'hip' / 'include'}", "-include", "complex"]
    reasons = fallbacks(hipcc(*flags, "--arch", f"rv{width}", PROGRAMS / "groups.hip", "-o", program))
    assert reasons["use_warp(unsigned int*)"] is None
    assert count_checks(program) == count_checks(program, env=on_model(width, cores=2)) > 2000
    for size in (0, 12, 64):
        result = run(program, size)
        assert result.stdout == "hipErrorAssert\n"
        assert "a tile's size is a power of two, and at most warpSize" in result.stderr


def test_what_cannot_work_is_refused_by_the_compiler(tmp_path):
    source = """
        #include <hip/hip_cooperative_groups.h>
        using namespace cooperative_groups;
        __global__ void k() { tiled_partition<64>(this_thread_block()); }"""
    assert (
        "at most warpSize, which is 32"
        in hipcc("-c", write(tmp_path / "a.hip", source), code=1, cwd=tmp_path).stderr
    )
    source = "hipError_t f() { return hipDestroyTextureObject(nullptr); }"
    result = hipcc("-D__HIP_PLATFORM_AMD__", "-c", write(tmp_path / "b.hip", source), code=1, cwd=tmp_path)
    assert "has no textures" in result.stderr
