#!/usr/bin/python3
"""Times whole CUDA programs under `kernspect exec`, each beside a peer."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from processes import KERNSPECT, ROOT, Command, Cost, measure, print_row, print_titles

ROUNDS = 15


def build(name: str, folder: Path) -> Path:
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    source = ROOT / "bench" / "programs" / f"{name}.cu"
    subprocess.run([nvcc, "-O2", "-arch=sm_80", source, "-o", folder / name], check=True)
    return folder / name


def fastest_in_turns(commands: list[Command], rounds: int = ROUNDS) -> list[Cost]:
    costs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*costs, strict=True)]


def print_pair(job: str, ours: Cost, peer: str, theirs: Cost) -> None:
    ratio = ours.seconds / theirs.seconds
    print_row(job, f"{ours.seconds * 1000:,.1f}", peer, f"{theirs.seconds * 1000:,.1f}", f"{ratio:.1f}")


def compare(folder: Path) -> None:
    small, sort = build("one_kernel", folder), build("sort", folder)
    print_titles("Program", "`exec`, ms", "Peer", "Peer, ms", "Ours / peer")
    launch: Command = [
        KERNSPECT,
        "run",
        small,
        "squares",
        "--device",
        "cpu",
        "--grid",
        "4",
        "1024",
        "f32[1024]",
    ]
    ours, theirs = fastest_in_turns([[KERNSPECT, "exec", small], launch])
    print_pair("One small kernel", ours, "`kernspect run`", theirs)

    on_one: Command = [KERNSPECT, "exec", "--threads", "1", sort]
    cold = measure(on_one)
    warm, on_all, theirs = fastest_in_turns([on_one, [KERNSPECT, "exec", sort], [sort, "host"]])
    print_pair("CUB's sort, one thread, empty code cache", cold, "`std::sort`", theirs)
    print_pair("The same, warm", warm, "`std::sort`", theirs)
    print_pair("The same, on all cores", on_all, "`std::sort`", theirs)


def show_growth(folder: Path) -> None:
    many = build("many", folder)
    print_titles("Work", "ms", "At 10x", "Growth", "MiB", "At 10x", "Growth")
    for what, count in (("allocations", 10_000), ("launches", 100_000), ("streams", 10_000)):
        few, more = fastest_in_turns(
            [[KERNSPECT, "exec", many, what, str(n)] for n in (count, 10 * count)], 3
        )
        times = [
            f"{few.seconds * 1000:,.0f}",
            f"{more.seconds * 1000:,.0f}",
            f"{more.seconds / few.seconds:.1f}",
        ]
        sizes = [f"{few.mebibytes:.0f}", f"{more.mebibytes:.0f}", f"{more.mebibytes / few.mebibytes:.1f}"]
        print_row(f"{count:,} {what}", *times, *sizes)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["KERNSPECT_CACHE_DIR"] = str(Path(name, "cache"))
        compare(Path(name))
        show_growth(Path(name))


if __name__ == "__main__":
    main()
