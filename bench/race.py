"""Races the CPU device against PoCL's better mode, back to back and with the same threads."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from race_kernels import RACES

ROOT = Path(__file__).resolve().parents[1]
KERNSPECT = ROOT / "build" / "bin" / "kernspect"
OPENCL_SIDE = Path(os.environ.get("KERNSPECT_SHARED", ROOT.parent / "shared")) / "race"


def time_pocl(folder: Path, threads: int, repeat: int) -> dict[str, float]:
    """The wall time of each kernel in the better of PoCL's two work-group methods."""
    program = folder / "pocl_race"
    flags = ["-std=c++17", "-O3", "-march=native"]
    subprocess.run(["c++", *flags, OPENCL_SIDE / "pocl_race.cpp", "-o", program, "-lOpenCL"], check=True)
    best: dict[str, float] = {}
    for method in ("loopvec", "loops"):
        settings = {**os.environ, "POCL_MAX_PTHREAD_COUNT": str(threads), "POCL_WORK_GROUP_METHOD": method}
        output = subprocess.check_output(
            [program, OPENCL_SIDE / "kernels.cl", str(repeat)], env=settings, text=True
        )
        for name, wall, *_ in (line.split() for line in output.splitlines()):
            if name in RACES:
                best[name] = min(float(wall), best.get(name, float("inf")))
    return best


def time_ours(name: str, threads: int, repeat: int) -> float:
    make, size, _ = RACES[name]
    race = make(size)
    report, results = race.run(
        KERNSPECT, name, "--device", "cpu", "--threads", str(threads), "--repeat", str(repeat)
    )
    if not race.is_right(results):
        sys.exit(f"{name} gave wrong results")
    return float(report["time_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--no-pocl", action="store_true", help="time only our side")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs = {} if options.no_pocl else time_pocl(Path(folder), options.threads, options.repeat)
        print(f"{'kernel':14} {'ours ms':>9} {'PoCL ms':>9} {'PoCL / ours':>12}")
        for name in RACES:
            ours = time_ours(name, options.threads, options.repeat)
            pocl = theirs.get(name, float("nan"))
            print(f"{name:14} {ours:9.1f} {pocl:9.1f} {pocl / ours:12.2f}", flush=True)


if __name__ == "__main__":
    main()
