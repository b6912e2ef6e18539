"""Times kernels unlike the race's beside PoCL, and one kernel's slow builds beside its plain one."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from everyday_kernels import EVERYDAY, convolution
from processes import KERNSPECT, print_row, print_titles
from race_kernels import Race

HERE = Path(__file__).resolve().parent
BUILDS = {"Plain": [], "`volatile`": ["-DQUALIFIER=volatile"], "`-G`": ["-G"]}


def build(source: str, output: Path, *flags: str) -> Path:
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    subprocess.run(
        [nvcc, "-ptx", "-arch=sm_80", *flags, HERE / "everyday" / source, "-o", output], check=True
    )
    return output


def time_pocl(method: str, options: argparse.Namespace) -> dict[str, float]:
    settings = {"POCL_MAX_PTHREAD_COUNT": str(options.threads), "POCL_WORK_GROUP_METHOD": method}
    command = [sys.executable, str(HERE / "opencl_side.py"), str(options.repeat), *EVERYDAY]
    return dict(json.loads(subprocess.check_output(command, env={**os.environ, **settings})))


def time_ours(path: Path, name: str, race: Race, options: argparse.Namespace) -> float:
    flags = [
        "--device",
        "cpu",
        "--engine",
        "jit",
        "--threads",
        str(options.threads),
        "--repeat",
        str(options.repeat),
    ]
    report, results = race.run(KERNSPECT, name, *flags, path=path)
    if not race.is_right(results):
        sys.exit(f"{name} gave wrong results")
    return float(report["time_ms"])


def compare_with_pocl(folder: Path, options: argparse.Namespace) -> None:
    """The sides take turns, so that a slow spell of the machine does not fall on one alone."""
    path = build("kernels.cu", folder / "kernels.ptx")
    theirs, ours = [], []
    for _ in range(options.rounds):
        theirs += [time_pocl(method, options) for method in ("loopvec", "loops")]
        ours.append({name: time_ours(path, name, make(), options) for name, make in EVERYDAY.items()})
    print_titles("Kernel", "PoCL, ms", "Ours, ms", "PoCL / ours")
    ratios = []
    for name in EVERYDAY:
        their_time, our_time = (min(times[name] for times in side) for side in (theirs, ours))
        ratios.append(their_time / our_time)
        print_row(name, f"{their_time:.1f}", f"{our_time:.1f}", f"{ratios[-1]:.2f}")
    print_row("Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}")


def compare_builds(folder: Path, options: argparse.Namespace) -> None:
    race = convolution()
    times = {}
    for title, flags in BUILDS.items():
        path = build("convolution.cu", folder / "convolution.ptx", *flags)
        times[title] = min(time_ours(path, "convolution", race, options) for _ in range(options.rounds))
    print_titles("Build of a convolution", "ms", "Times the plain build")
    for title, time in times.items():
        print_row(title, f"{time:.1f}", f"{time / times['Plain']:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=5, help="launches, of which the median counts")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare_with_pocl(Path(folder), options)
        compare_builds(Path(folder), options)


if __name__ == "__main__":
    main()
