"""Seeded kernels give the right results on qemu and on the lanes of our model of Vortex.

KERNSPECT_RANDOM_HIP=N runs that many programs of each kind. KERNSPECT_SIMX_32 or KERNSPECT_SIMX_64 adds the
real simulator of that width, and names its build folder. Odd seeds are compiled for RV64.
"""

import pytest
from support import divergent_kernels, lockstep_kernels, seeds, tool
from support.hip import PROGRAMS, WIDTHS, fallbacks, hipcc, on_model, on_simulator, run, usage, write

SEEDS = seeds("KERNSPECT_RANDOM_HIP", usual=2, long=40)
KERNELS = 12  # in each program
OPTIONS = [[], ["-O3"], ["-g"], ["-O0"], ["-Os"]]
MACHINES = [
    {},
    {"cores": 2, "seed": 1},
    {"warps": 2, "lanes": 32, "seed": 2},
    {"warps": 3, "lanes": 8, "seed": 3},
]


def wrong_kernels(output, expected):
    return [line.split()[0] for line in expected.splitlines() if line not in output.splitlines()]


def check(source, expected, seed):
    width, program = WIDTHS[seed % 2], source.with_suffix("")
    flags = ["-v", "-w", "--arch", f"rv{width}", "-I", PROGRAMS, *OPTIONS[seed // 2 % len(OPTIONS)]]
    reasons = fallbacks(hipcc(*flags, source, "-o", program))
    assert len(expected.splitlines()) == len(reasons) == KERNELS
    assert wrong_kernels(run(program, env={"KERNSPECT_HIP_TIMEOUT": "60"}).stdout, expected) == []
    for machine in MACHINES:
        result = run(program, env=on_model(width, **machine))
        assert wrong_kernels(result.stdout, expected) == [], machine
        lanes = [1 if reasons[line.split()[0]] else machine.get("lanes", 4) for line in expected.splitlines()]
        assert [launch.lanes for launch in usage(result)] == lanes
    if settings := on_simulator(width):
        assert wrong_kernels(run(program, env=settings, cwd=source.parent).stdout, expected) == []
    # A loop whose end depends on a volatile read may be a wait.
    allowed = {(name, "it has a loop that waits on memory") for name in reasons if "volatile" in name}
    assert {(name, reason) for name, reason in reasons.items() if reason} <= allowed


@pytest.mark.parametrize("seed", SEEDS)
def test_divergent_kernels_agree_with_the_host(seed, tmp_path):
    source = write(tmp_path / "divergent.hip", divergent_kernels.program(seed, KERNELS))
    flags = ["-std=c++17", "-w", "-ffp-contract=off", "-I", PROGRAMS, "-x", "c++"]
    run(tool("g++"), *flags, source, "-o", tmp_path / "on_host")
    check(source, run(tmp_path / "on_host").stdout, seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_lockstep_kernels_agree_with_a_masked_evaluation(seed, tmp_path):
    text, expected = lockstep_kernels.program(seed, KERNELS)
    check(write(tmp_path / "lockstep.hip", text), expected, seed)
