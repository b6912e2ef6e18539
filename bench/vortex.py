"""Counts the cycles of five HIP kernels on Vortex's simulator, on all lanes and on one lane of each warp.

The simulator is built outside this checkout, by Vortex's own instructions. Its width and its numbers of
cores, warps and lanes are fixed when it is compiled.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "bench" / "vortex" / "kernels.hip"
KERNELS = ("add", "matmul", "reduction", "histogram", "collatz")


def build(hipcc: Path, flags: list[str], program: Path) -> Path:
    result = subprocess.run(
        [hipcc, *flags, SOURCE, "-o", program], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    for line in result.stderr.splitlines():
        if "runs on one lane" in line:
            print(line, file=sys.stderr)
    return program


def count_cycles(program: Path, kernel: str, simulator: Path) -> int:
    """The driver prints the counters of the last launch only, so each kernel has a process of its own."""
    settings = {"VORTEX_DRIVER": "simx", "LD_LIBRARY_PATH": str(simulator / "runtime")}
    result = subprocess.run(
        [program, kernel],
        cwd=program.parent,  # The simulator leaves a folder of traces there.
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        check=False,
    )
    totals = re.findall(r"^PERF: instrs=\d+, cycles=(\d+)", result.stdout, re.MULTILINE)
    if result.returncode != 0 or not totals:
        sys.exit(f"{kernel} failed on the simulator:\n{result.stdout}{result.stderr}")
    return int(totals[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulator", type=Path, help="Vortex's build folder, which has runtime/libvortex.so")
    parser.add_argument("--arch", choices=("rv32", "rv64"), default="rv32", help="the simulator's width")
    parser.add_argument("--hipcc", type=Path, default=ROOT / "build" / "bin" / "kernspect-hipcc")
    options = parser.parse_args()
    simulator = options.simulator.resolve()
    if not (simulator / "runtime" / "libvortex.so").exists():
        parser.error(f"{simulator} has no runtime/libvortex.so")

    with tempfile.TemporaryDirectory() as folder:
        lanes = build(options.hipcc, ["--arch", options.arch, "-v"], Path(folder) / "lanes")
        one_lane = build(options.hipcc, ["--arch", options.arch, "--one-lane"], Path(folder) / "one-lane")
        print("| Kernel | Cycles on all lanes | Cycles with `--one-lane` | Ratio |\n|---|---|---|---|")
        ratios = []
        for kernel in KERNELS:
            fast, slow = (count_cycles(program, kernel, simulator) for program in (lanes, one_lane))
            ratios.append(slow / fast)
            print(f"| {kernel} | {fast:,} | {slow:,} | {slow / fast:.1f} |", flush=True)
        print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.1f} |")


if __name__ == "__main__":
    main()
