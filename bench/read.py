"""Times reading the CUDA toolkit's libraries beside NVIDIA's tools, and reading small files."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from processes import KERNSPECT, PROGRAMS, ROOT, Command, Cost, measure, print_row, print_titles, report

SMALL_FILES = {
    "PTX": "examples/saxpy.ptx",
    "PTX, 7 kernels": "tests/fixtures/race.ptx",
    "Cubin, 7 kernels": "tests/fixtures/layouts.sm_80.cubin",
    "Fatbin, 3 images": "tests/fixtures/saxpy.zstd.fatbin",
}


class Job(NamedTuple):
    title: str
    ours: Command
    peer_title: str
    peer: Command
    bound_title: str
    bound: Command  # for bench_read
    peer_fails: bool = False


def time_in_process(*words: str | Path) -> float:
    return float(subprocess.check_output([PROGRAMS / "bench_read", *words]))


def first_kernel(library: Path) -> str:
    """The symbol of the first kernel in the library's largest sm_90 cubin."""
    images = report("list", library, "--images", "--arch", "sm_90", "--kind", "cubin")["images"]
    largest = max(images, key=lambda image: image["size"])
    return str(report("list", library, "--image", str(largest["index"]))["kernels"][0]["name"])


def check_job(library: Path, ptxas: Path, folder: Path) -> Job:
    """On the library's largest PTX. ptxas's copy has an error on the last line, so that it only parses."""
    images = report("list", library, "--images", "--kind", "ptx")["images"]
    largest = max(images, key=lambda image: image["size"])
    ptx = Path(
        report("extract", library, "--image", str(largest["index"]), "-o", folder)["images"][0]["path"]
    )
    broken = Path(shutil.copy(ptx, folder / "broken.ptx"))
    with broken.open("a") as file:
        file.write("\nsyntax error\n")
    peer: Command = [ptxas, "-arch", largest["target"], broken, "-o", folder / "unused.cubin"]
    message = subprocess.run(peer, capture_output=True, text=True, check=False).stderr
    with broken.open("rb") as file:
        if f"line {sum(1 for _ in file)};" not in message:
            sys.exit(f"ptxas did not reach the last line: {message}")
    title = f"`check --threads 1`, {largest['size'] / 1e6:.0f} MB of cuSPARSE's PTX"
    return Job(title, ["check", "--threads", "1", ptx], "ptxas", peer, "lexing once", ["lex", ptx], True)


def library_jobs(cusparse: Path, cublas: Path, cuobjdump: str) -> list[Job]:
    return [
        Job(
            "`list --images`, cuSPARSE",
            ["list", "--images", cusparse],
            "`cuobjdump -lelf`",
            [cuobjdump, "-lelf", cusparse],
            "headers and stray fatbins",
            ["open", cusparse],
        ),
        Job(
            "`list --kind cubin`, cuSPARSE",
            ["list", "--kind", "cubin", cusparse],
            "`cuobjdump -res-usage`",
            [cuobjdump, "-res-usage", cusparse],
            "decompressing every cubin",
            ["decompress", cusparse],
        ),
        Job(
            "`inspect KERNEL --arch sm_90 --kind cubin`, cuBLAS",
            ["inspect", cublas, first_kernel(cublas), "--arch", "sm_90", "--kind", "cubin"],
            "`cuobjdump -elf -arch sm_90`",
            [cuobjdump, "-elf", "-arch", "sm_90", cublas],
            "decompressing sm_90",
            ["decompress", cublas, "sm_90"],
        ),
    ]


def race(job: Job, rounds: int) -> tuple[Cost, Cost, float]:
    """Ours, the peer and the bound take turns, so that a slow spell of the machine falls on all."""
    ours, theirs, bounds = [], [], []
    for _ in range(rounds):
        ours.append(measure([KERNSPECT, *job.ours]))
        theirs.append(measure(job.peer, job.peer_fails))
        bounds.append(time_in_process(*job.bound))
    return min(ours), min(theirs), min(bounds)


def print_jobs(jobs: list[Job], rounds: int) -> None:
    results = []
    print_titles("Job", "Ours, ms", "MiB", "Peer", "Peer, ms", "MiB", "Peer / ours")
    for job in jobs:
        ours, theirs, bound = race(job, rounds)
        results.append((job, ours, bound))
        our_cells = (f"{1000 * ours.seconds:,.0f}", f"{ours.mebibytes:,.0f}")
        their_cells = (f"{1000 * theirs.seconds:,.0f}", f"{theirs.mebibytes:,.0f}")
        print_row(job.title, *our_cells, job.peer_title, *their_cells, f"{theirs.seconds / ours.seconds:.1f}")

    start = min(measure([KERNSPECT, "--version"]).seconds for _ in range(10))
    print_titles("Job", "What bounds it", "Bound, ms", "Starting the process, ms", "Ours / both")
    for job, ours, bound in results:
        times = (f"{1000 * bound:,.1f}", f"{1000 * start:.1f}")
        print_row(job.title, job.bound_title, *times, f"{ours.seconds / (bound + start):.1f}")


def print_small_files() -> None:
    print_titles("Small file", "Bytes", "Open, µs", "Open, validate and analyse, µs")
    for title, name in SMALL_FILES.items():
        times = [f"{1e6 * time_in_process(job, ROOT / name):,.0f}" for job in ("open", "inspect")]
        print_row(title, f"{(ROOT / name).stat().st_size:,}", *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", type=Path, default=Path("/usr/local/cuda"))
    parser.add_argument("--rounds", type=int, default=7, help="the fastest counts")
    options = parser.parse_args()
    print_small_files()
    cuobjdump = os.environ.get("CUOBJDUMP") or shutil.which("cuobjdump")
    if not cuobjdump:
        sys.exit("set CUOBJDUMP to the program; pip has it as nvidia-cuda-cuobjdump")
    cusparse, cublas = (options.toolkit / "lib64" / f"lib{name}.so" for name in ("cusparse", "cublas"))
    with tempfile.TemporaryDirectory() as folder:
        check = check_job(cusparse, options.toolkit / "bin" / "ptxas", Path(folder))
        print_jobs([*library_jobs(cusparse, cublas, cuobjdump), check], options.rounds)


if __name__ == "__main__":
    main()
