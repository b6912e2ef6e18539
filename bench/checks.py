"""Times `--check all` beside an unchecked run and beside Oclgrind, and measures the memory of its shadow."""

import os
import statistics
import sys
from pathlib import Path

from opencl_side import OpenCl
from processes import KERNSPECT, Command, measure, print_row, print_titles
from race import OPENCL_SIDE
from race_kernels import PTX, RACES

# Oclgrind needs about a second for each of these.
SMALL_SIZES = {
    "saxpy": 2**17,
    "sgemm": 64,
    "reduce": 2**15,
    "stencil": 256,
    "black_scholes": 2**14,
    "mandelbrot": 64,
    "histogram": 2**15,
}


def time_ours(name: str, size: int, *flags: str) -> float:
    launch = RACES[name][0](size)
    report, results = launch.run(KERNSPECT, name, "--device", "cpu", "--threads", "1", *flags)
    if not launch.is_right(results):
        sys.exit(f"{name} gave wrong results")
    return float(report["time_ms"])


def time_checked(name: str, size: int) -> float:
    return time_ours(name, size, "--check", "all", "--repeat", "1")


def compare_with_unchecked() -> None:
    print_titles("Kernel", "Unchecked, ms", "`--check all`, ms", "Checked / unchecked")
    ratios = []
    for name, (_, size, _) in RACES.items():
        turns = [(time_ours(name, size, "--repeat", "5"), time_checked(name, size)) for _ in range(2)]
        plain, checked = map(min, zip(*turns, strict=True))
        ratios.append(checked / plain)
        print_row(name, f"{plain:.1f}", f"{checked:,.0f}", f"{ratios[-1]:.1f}")
    print_row("Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}")


def compare_with_oclgrind() -> None:
    (driver,) = Path("/usr/lib").glob("**/liboclgrind-rt-icd.so")
    os.environ.update(OCL_ICD_VENDORS=str(driver), OCLGRIND_DATA_RACES="1", OCLGRIND_NUM_THREADS="1")
    oclgrind = OpenCl(OPENCL_SIDE / "kernels.cl")
    print_titles("Kernel", "Size", "`--check all`, ms", "Oclgrind `--data-races`, ms", "Oclgrind / ours")
    for name, size in SMALL_SIZES.items():
        ours, theirs = time_checked(name, size), oclgrind.time(name, RACES[name][0](size), 1)
        print_row(name, f"{size:,}", f"{ours:.1f}", f"{theirs:,.0f}", f"{theirs / ours:,.0f}")


def show_shadow() -> None:
    """Each kernel reads one buffer and writes another. Zeros that are only read take no memory, and all that
    the process holds besides the written buffer counts as shadow."""
    print_titles("Kernel", "Touched, MiB", "Shadow, MiB", "Shadow / touched")
    for side in (2048, 8192):
        count = side * side
        shapes = {
            "saxpy": ["--grid", f"{count // 256}", "--block", "256", f"{count}", "2"],
            "stencil": ["--grid", f"{side // 32},{side // 8}", "--block", "32,8", f"{side}", f"{side}"],
        }
        for name, words in shapes.items():
            command: Command = [KERNSPECT, "run", PTX, name, *words, *[f"f32[{count}]"] * 2, "--check", "all"]
            touched = 8 * count / 2**20
            shadow = measure(command).mebibytes - touched / 2
            print_row(name, f"{touched:.0f}", f"{shadow:.0f}", f"{shadow / touched:.1f}")


if __name__ == "__main__":
    show_shadow()  # This comes first, since a child's peak memory starts at that of its parent.
    compare_with_unchecked()
    compare_with_oclgrind()
