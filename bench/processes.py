"""Runs a program as a whole process, and says what it cost."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin"
KERNSPECT = PROGRAMS / "kernspect"

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float  # peak resident memory, which includes the mapped pages of the file


def measure(command: Command, must_fail: bool = False) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if (status != 0) != must_fail:
        sys.exit(f"{' '.join(map(str, command))} ended with the status {status}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output([KERNSPECT, *words, "--json"]))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))
