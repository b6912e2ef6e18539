"""Whole HIP programs, compiled by kernspect-hipcc and run on qemu."""

import functools

import pytest
from support import kernels
from support.hip import PROGRAMS, ROUTES, WIDTHS, hipcc, run


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def once(width, *names, route="plugin"):
        program = tmp_path_factory.mktemp("hip") / "program"
        flags = ["--arch", f"rv{width}", f"-DWIDTH={width}", "--metadata", route]
        hipcc(*flags, *(PROGRAMS / name for name in names), "-o", program)
        return program

    return once


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("width", WIDTHS)
def test_arguments_arrive_intact(width, route, build):
    assert run(build(width, "arguments.hip", "other_file.hip", route=route)).stdout == "ok 17\n"


@pytest.mark.parametrize("width", WIDTHS)
def test_what_a_kernel_can_use(width, build):
    assert run(build(width, "device.hip")).stdout == "ok 202\n"


@pytest.mark.parametrize("width", WIDTHS)
def test_the_hosts_api(width, build):
    assert run(build(width, "runtime.hip")).stdout == "ok 21\n"


def test_a_finished_program_can_be_inspected(build):
    (put,) = kernels(build(32, "runtime.hip"), "put")
    assert put["target"] == "rv32"
    assert [(each["name"], each["size"]) for each in put["parameters"]] == [("y", 4), ("index", 4)]


@pytest.mark.parametrize("width", WIDTHS)
def test_printf(width, build):
    program = build(width, "runtime.hip")
    assert run(program, "print").stdout.startswith(f"-1 {1 << 40} 4  2.50 x|hi  |ab ff % (null)\n")
    lines = run(program, "print_much").stdout.splitlines()
    assert lines[:-1] == [f"{block} {thread} of many lines" for block in range(10) for thread in range(1000)]


# A fault lasts until hipDeviceReset, and a refusal does not.
FAULTS = {
    "far_write": ("IllegalAddress", "block (2,0,0), thread (4,0,0): write at 8000, past the end of `y`"),
    "near_write": ("IllegalAddress", "past the end of `y` (4120 bytes)"),
    "read": ("IllegalAddress", "read at -8000, before the start of `x`"),
    "null": ("IllegalAddress", "a null pointer"),
    "freed": ("IllegalAddress", "through `y`, which is freed"),
    "assert": ("Assert", "threadIdx.x != n"),
    "trap": ("LaunchFailure", "it aborted"),
    "spin": ("LaunchTimeOut", "KERNSPECT_HIP_TIMEOUT"),
    "deadlock": ("LaunchFailure", "deadlock"),
    "mask": ("LaunchFailure", "not in the mask"),
    "stack": ("LaunchFailure", "hipLimitStackSize"),
}
REFUSALS = {
    "host_pointer": ("InvalidValue", "no device pointer"),
    "bounds": ("InvalidConfiguration", "allows at most 64"),
    "empty_grid": ("InvalidConfiguration", "the grid is 0,1,1"),
    "shared": ("InvalidConfiguration", "the limit is 65536"),
    "long_copy": ("InvalidValue", "past the end of the destination"),
    "swapped_copy": ("InvalidValue", "is not device memory"),
    "double_free": ("InvalidValue", "already freed"),
    "huge": ("OutOfMemory", "no room for 1.0 TiB"),
    "no_symbol": ("InvalidSymbol", "is no __device__ or __constant__ variable"),
    "no_kernel": ("InvalidDeviceFunction", "is no kernel"),
    "stream": ("InvalidHandle", "the stream does not exist"),
}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("scenario", [*FAULTS, *REFUSALS])
def test_a_mistake_is_an_error_that_says_why(scenario, width, build):
    error, cause = {**FAULTS, **REFUSALS}[scenario]
    settings = {"KERNSPECT_HIP_TIMEOUT": "1"} if scenario == "spin" else {}
    result = run(build(width, "runtime.hip"), scenario, env=settings)
    assert result.stdout == f"hipError{error} {'failed' if scenario in FAULTS else 'usable'} 7\n"
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("scenario", "name"), [("long_field", "setting.amount"), ("size", "size"), ("raw_symbol", "settings")]
)
def test_a_value_is_never_cut_or_garbled(scenario, name, build):
    narrow = run(build(32, "runtime.hip"), scenario)
    assert narrow.stdout == "hipErrorInvalidValue usable 7\n"
    assert f"'{name}' " in narrow.stderr
    assert run(build(64, "runtime.hip"), scenario).stdout == "hipSuccess usable 7\n"


def test_a_missing_driver_or_emulator_is_named(build):
    program = build(32, "runtime.hip")
    assert "libvortex.so" in run(program, "null", env={"VORTEX_DRIVER": "simx"}).stderr
    assert "qemu-user" in run(program, "null", env={"PATH": "/nowhere"}).stderr
