"""Programs whose warps move in step, wait or share a machine, on qemu and on our model of Vortex.

KERNSPECT_SIMX_32 or KERNSPECT_SIMX_64 adds the real simulator of that width, and names its build folder.
"""

import functools

import pytest
from support import IS_LONG, ROOT
from support.hip import PROGRAMS, WIDTHS, fallbacks, hipcc, on_model, on_simulator, run, usage

MACHINES = {
    "default": {},
    "two_cores": {"cores": 2, "seed": 1},
    "wide": {"cores": 3, "warps": 2, "lanes": 32, "seed": 2},
    "odd_lanes": {"warps": 3, "lanes": 6, "seed": 3},
    "one_lane": {"warps": 8, "lanes": 1, "seed": 4},
    "no_atomics": {"cores": 2, "atomics": 0, "seed": 5},
    "no_zicond": {"zicond": 0, "seed": 6},
}
BENCHMARK = ROOT / "bench" / "vortex" / "kernels.hip"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def once(source, width, *flags):
        """Returns the program, and each kernel's reason for running on one lane."""
        program = tmp_path_factory.mktemp("hip") / "program"
        result = hipcc("-v", "--arch", f"rv{width}", *flags, PROGRAMS / source, "-o", program)
        return program, {name.partition("(int*)")[0]: why for name, why in fallbacks(result).items()}

    return once


def on_device(name, width):
    return {"KERNSPECT_HIP_TIMEOUT": "20"} if name == "qemu" else on_model(width, **MACHINES[name])


CHECKS = {
    "lockstep.hip": 21,
    "overlaps.hip": 9,
    "waits.hip": 24,
    "whole_machine.hip": 20,
    "shapes_of_code.hip": 13,
    "fallbacks.hip": 11,
}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("source", CHECKS)
def test_a_program_is_right_on_machines_of_many_shapes(source, width, build):
    program, _ = build(source, width)
    # The two widths share out the machines, unless there is time for all.
    machines = list(MACHINES) if IS_LONG else list(MACHINES)[WIDTHS.index(width) :: 2]
    for device in ("qemu", *machines):
        assert run(program, env=on_device(device, width)).stdout == f"ok {CHECKS[source]}\n", device
    if settings := on_simulator(width):
        assert f"ok {CHECKS[source]}\n" in run(program, env=settings, cwd=program.parent).stdout


@pytest.mark.parametrize("width", WIDTHS)
def test_lockstep_and_atomics_do_not_cost_a_kernel_its_lanes(width, build):
    reasons = {**build("lockstep.hip", width)[1], **build("whole_machine.hip", width)[1]}
    fallen = {name for name, why in reasons.items() if why}
    assert len(reasons) > 30
    assert fallen <= {"recursive_sum", "uneven_recursion", "virtual_shuffles", "tagged_histogram"}


def test_the_simulators_wrong_shifts_are_worked_round(build):
    program, _ = build("shapes_of_code.hip", 64)
    settings = on_model(64, bad_shifts=1)
    assert "signs" in run(program, "signs", env=settings, code=1).stdout
    as_simx = {**settings, "VORTEX_DRIVER": "simx"}
    assert run(program, env=as_simx).stdout == f"ok {CHECKS['shapes_of_code.hip']}\n"


REASONS = {
    "prints": "printf",
    "recurses": "'fibonacci(int)' is recursive",
    "calls_through_pointer": "through a pointer",
    "waits": "waits on memory",
    "pairs_across_branch": "across the sides of a branch",
    "allocates_on_stack": "size is not a constant",
    "hides_branch": "linked code has a branch",
    "hides_jump": "linked code has a jump",
    "hides_call": "linked code has a call",
}


@pytest.mark.parametrize("width", WIDTHS)
def test_a_kernel_that_falls_back_says_why_and_takes_no_other_with_it(width, build):
    program, reasons = build("fallbacks.hip", width)
    assert {name for name, why in reasons.items() if why} == set(REASONS)
    for name, words in REASONS.items():
        assert words in reasons[name]
    assert [launch.lanes for launch in usage(run(program, env=on_model(width)))] == [4] + [1] * len(REASONS)


@pytest.mark.parametrize(
    ("machine", "lanes", "warps"),
    [
        ({}, 4, [4, 4, 4, 4, 4]),
        ({"cores": 2, "warps": 2, "lanes": 8}, 8, [4, 4, 4, 4, 4]),
        ({"zicond": 0}, 1, [4, 4, 4, 4, 4]),
    ],
)
def test_the_benchmarks_kernels_use_the_whole_machine(machine, lanes, warps, build):
    program, _ = build(BENCHMARK, 32)
    launches = usage(run(program, env=on_model(32, **machine)))
    assert [(launch.lanes, launch.busy_warps) for launch in launches] == [(lanes, count) for count in warps]


def test_only_a_kernel_with_atomics_runs_on_one_thread_where_there_are_none(build):
    program, _ = build(BENCHMARK, 32)
    for kernel, expected in (("histogram", (1, 1)), ("reduction", (4, 4))):
        (launch,) = usage(run(program, kernel, env=on_model(32, atomics=0)))
        assert (launch.lanes, launch.busy_warps) == expected


def test_a_build_for_one_lane_still_uses_every_warp(build):
    program, _ = build(BENCHMARK, 64, "--one-lane")
    launches = usage(run(program, env=on_model(64)))
    assert [(launch.lanes, launch.busy_warps) for launch in launches] == [(1, 4)] * 5


@pytest.mark.parametrize("width", WIDTHS)
def test_warps_that_print_at_once_lose_no_line_and_keep_their_order(width, build):
    program, _ = build("many_warps.hip", width)
    *lines, error = run(program, "prints", env=on_model(width, seed=1)).stdout.splitlines()
    assert error == "hipSuccess"
    printed = {}
    for line in lines:
        block, thread, number, text = line.split(maxsplit=3)
        assert text == "and a good many letters after the numbers, to take up room"
        printed.setdefault((int(block), int(thread)), []).append(int(number))
    assert printed == {(block, thread): list(range(12)) for block in range(10) for thread in range(40)}


CHOSEN = "block (6,0,0), thread (37,0,0)"
FAULTS = {
    "traps": ("LaunchFailure", CHOSEN, "it aborted"),
    "all_trap": ("LaunchFailure", "it aborted"),
    "asserts": ("Assert", CHOSEN, "!is_chosen()"),
    "traps_with_lock": ("LaunchFailure", CHOSEN, "it aborted"),
    "overflows": ("LaunchFailure", CHOSEN, "hipLimitStackSize"),
}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kernel", FAULTS)
def test_a_fault_in_one_of_many_warps_is_reported(kernel, width, build):
    error, *phrases = FAULTS[kernel]
    for device in ("qemu", "default", "wide"):
        result = run(build("many_warps.hip", width)[0], kernel, env=on_device(device, width))
        assert result.stdout == f"hipError{error}\n"
        assert "vortex model" not in result.stderr
        assert [phrase for phrase in phrases if phrase not in result.stderr] == [], result.stderr
