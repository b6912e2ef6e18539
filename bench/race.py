"""Races the CPU device against PoCL's better mode, back to back and with the same threads."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import KERNSPECT, ROOT, Command, print_row, print_titles
from race_kernels import RACES

OPENCL_SIDE = Path(os.environ.get("KERNSPECT_SHARED", ROOT.parent / "shared")) / "race"

# Each with its engine, and the most that KERNSPECT_SIMD allows.
TIERS = {"AVX-512": ("auto", "avx512"), "AVX2": ("auto", "avx2"), "Interpreter": ("interpreter", "avx512")}


def build_pocl_side(folder: Path) -> Path:
    program = folder / "pocl_race"
    flags = ["-std=c++17", "-O3", "-march=native"]
    subprocess.run(["c++", *flags, OPENCL_SIDE / "pocl_race.cpp", "-o", program, "-lOpenCL"], check=True)
    return program


def time_pocl(program: Path, options: argparse.Namespace) -> dict[str, float]:
    """The wall time of each kernel in the better of PoCL's two work-group methods."""
    best: dict[str, float] = {}
    for method in ("loopvec", "loops"):
        settings = {"POCL_MAX_PTHREAD_COUNT": str(options.threads), "POCL_WORK_GROUP_METHOD": method}
        command: Command = [program, OPENCL_SIDE / "kernels.cl", str(options.repeat)]
        output = subprocess.check_output(command, env={**os.environ, **settings}, text=True)
        for name, wall, *_ in (line.split() for line in output.splitlines()):
            if name in RACES:
                best[name] = min(float(wall), best.get(name, float("inf")))
    return best


def time_ours(name: str, tier: str, options: argparse.Namespace) -> float:
    make, size, _ = RACES[name]
    launch = make(size)
    engine, os.environ["KERNSPECT_SIMD"] = TIERS[tier]
    flags = ["--engine", engine, "--threads", str(options.threads), "--repeat", str(options.repeat)]
    report, results = launch.run(KERNSPECT, name, "--device", "cpu", *flags)
    if not launch.is_right(results):
        sys.exit(f"{name} gave wrong results")
    return float(report["time_ms"])


def fastest(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {name: min(times[name] for times in rounds) for name in RACES}


def race(tiers: list[str], options: argparse.Namespace) -> dict[str, dict[str, float]]:
    """The sides take turns, so that a slow spell of the machine does not fall on one alone."""
    rounds: dict[str, list[dict[str, float]]] = {side: [] for side in ("PoCL", *tiers)}
    with tempfile.TemporaryDirectory() as folder:
        program = build_pocl_side(Path(folder))
        for _ in range(options.rounds):
            rounds["PoCL"].append(time_pocl(program, options))
            for tier in tiers:
                rounds[tier].append({name: time_ours(name, tier, options) for name in RACES})
    return {side: fastest(times) for side, times in rounds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=5, help="launches, of which the median counts")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    tiers = [tier for tier in TIERS if tier != "AVX-512" or "avx512f" in Path("/proc/cpuinfo").read_text()]
    times = race(tiers, options)
    theirs = times["PoCL"]
    print_titles("Kernel", "PoCL, ms", *(title for tier in tiers for title in (f"{tier}, ms", "PoCL / ours")))
    ratios: dict[str, list[float]] = {tier: [] for tier in tiers}
    for name in RACES:
        cells = []
        for tier in tiers:
            ours = times[tier][name]
            ratios[tier].append(theirs[name] / ours)
            cells += [f"{ours:.1f}", f"{ratios[tier][-1]:.2f}"]
        print_row(name, f"{theirs[name]:.1f}", *cells)
    means = (f"{statistics.geometric_mean(ratios[tier]):.2f}" for tier in tiers)
    print_row("Geometric mean", "", *(cell for mean in means for cell in ("", mean)))


if __name__ == "__main__":
    main()
