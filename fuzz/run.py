#!/usr/bin/python3
"""Runs the fuzzers one after another, and prints a table of what each did.

Build first, with `cmake --preset fuzz && cmake --build --preset fuzz`. Each corpus, log and finding
stays under build-fuzz/work, so a later run goes on from there.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from seeds import ROOT, all_seeds


class Target(NamedTuple):
    longest_input: int
    seed_ending: str = ""  # for a target that does not know its own seeds by their first bytes


TARGETS = {
    "ptx": Target(4096),
    "run": Target(4096),
    "link": Target(4096),
    "fatbin": Target(10_000),
    "elf": Target(40_000),
    "archive": Target(40_000),
    "windows": Target(20_000),
    "packed": Target(4096),
    "bundle": Target(40_000),
    "vxbin": Target(20_000),
    "sidecar": Target(2048, ".sidecar.json"),
    "ttir": Target(1024, ".ttir"),
    "inspection": Target(10_000, ".inspection.1.json"),
    "rule": Target(256, ".rule"),
    "npy": Target(512, ".npy"),
}


def write_seeds(folder: Path, ending: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in all_seeds().items():
        if name.endswith(ending):
            (folder / name).write_bytes(content)


def cpu_minutes(process: "subprocess.Popen[bytes]") -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") / 60


def stop_after(process: "subprocess.Popen[bytes]", most_minutes: float) -> float:
    """libFuzzer's own limit is by the clock, which on a busy machine may mean very little fuzzing."""
    minutes = 0.0
    while process.poll() is None:
        minutes = cpu_minutes(process)
        if minutes >= most_minutes:
            process.send_signal(signal.SIGUSR1)  # it finishes its input, and prints its statistics
        time.sleep(1)
    return minutes


def fuzz(name: str, options: argparse.Namespace) -> bool:
    """False after a finding."""
    work = options.build / "work" / name
    write_seeds(work / "corpus", TARGETS[name].seed_ending)
    command = [
        options.build / "bin" / "fuzzer",
        f"--target={name}",
        f"-max_len={TARGETS[name].longest_input}",
        f"-timeout={options.timeout}",
        f"-artifact_prefix={work}/",
        "-print_final_stats=1",
        work / "corpus",
        *options.seeds,
    ]
    with (work / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        minutes = stop_after(process, options.minutes)
    text = (work / "log").read_text(errors="replace")
    runs = int(([0, *re.findall(r"number_of_executed_units: (\d+)", text)])[-1])
    edges = int(([0, *re.findall(r" cov: (\d+)", text)])[-1])
    outcome = "none" if process.returncode == 0 else f"see {work / 'log'}"
    print(f"| {name} | {minutes:.1f} | {runs:,} | {edges:,} | {outcome} |", flush=True)
    return process.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=5, help="of CPU time, for each target")
    parser.add_argument("--timeout", type=int, default=25, help="seconds after which one input is a finding")
    parser.add_argument("--build", type=Path, default=ROOT / "build-fuzz")
    parser.add_argument("--seeds", type=Path, action="append", default=[], help="a folder of further seeds")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; there are {', '.join(TARGETS)}")
    print("| Target | CPU minutes | Runs | Edges | Finding |\n|---|---|---|---|---|", flush=True)
    results = [fuzz(name, options) for name in options.targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
