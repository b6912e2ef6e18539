"""Races Triton's interpreter and Numba's simulator, with the same Python calls on each side.

Our side has one thread. Its first call starts with empty caches, so it includes all compiling.
"""

import json
import os
import subprocess
import sys
import tempfile

from processes import KERNSPECT, PROGRAMS, ROOT, Command, print_row, print_titles

PYTHON = os.environ.get("KERNSPECT_TOOLS_PYTHON", sys.executable)
TRITON_JOBS = {
    "add": "add, 512 blocks of 1,024",
    "softmax": "softmax, 512 rows of 1,024",
    "matmul_64": "matmul, 512 x 512, tiles of 64",
    "matmul_128": "matmul, 512 x 512, tiles of 128",
    "attention": "attention, 1,024 x 64, tiles of 64",
}
NUMBA_JOBS = {"saxpy": "saxpy, 64 blocks of 128", "reduce": "reduction, 64 blocks of 128"}


def time_calls(prefix: Command, script: str, job: str, count: int, **settings: str) -> list[float]:
    """Gives the milliseconds of each call. The script fails if its result is wrong."""
    with tempfile.TemporaryDirectory() as folder:
        path = [
            str(PROGRAMS.parent / "python"),
            str(ROOT / "tests" / "clients"),
            os.environ.get("PYTHONPATH", ""),
        ]
        settings |= {"PYTHONPATH": os.pathsep.join(path), "OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
        settings |= {"TRITON_CACHE_DIR": folder, "KERNSPECT_CACHE_DIR": folder}
        command = [*prefix, PYTHON, "-B", ROOT / "bench" / script, job, str(count)]
        return list(json.loads(subprocess.check_output(command, env={**os.environ, **settings})))


def race(script: str, jobs: dict[str, str], peer_setting: str) -> None:
    for job, title in jobs.items():
        first, *warm = time_calls([KERNSPECT, "exec", "--threads", "1"], script, job, 300)
        theirs = min(time_calls([], script, job, 3, **{peer_setting: "1"}))
        print_row(title, f"{first:,.0f}", f"{min(warm):.2f}", f"{theirs:,.0f}", f"{theirs / min(warm):,.0f}")


def compare_gpus() -> None:
    """Triton compiles the same source to `mma`, to `wgmma` and to `tcgen05`."""
    for job in ("matmul_64", "matmul_128", "attention"):
        commands = [[KERNSPECT, "exec", "--threads", "1", "--gpu", gpu] for gpu in ("A100", "H100", "B200")]
        first, *others = [min(time_calls(list(each), "triton_kernels.py", job, 100)) for each in commands]
        cells = [cell for each in others for cell in (f"{each:.2f}", f"{each / first:.2f}")]
        print_row(TRITON_JOBS[job], f"{first:.2f}", *cells)


if __name__ == "__main__":
    print_titles("Triton kernel", "First call, ms", "Warm, ms", "Triton's interpreter, ms", "Theirs / ours")
    race("triton_kernels.py", TRITON_JOBS, "TRITON_INTERPRET")
    print_titles(
        "Triton kernel", "sm_80, ms", "sm_90a, ms", "sm_90a / sm_80", "sm_100a, ms", "sm_100a / sm_80"
    )
    compare_gpus()
    print_titles("Numba kernel", "First call, ms", "Warm, ms", "Numba's simulator, ms", "Theirs / ours")
    race("numba_kernels.py", NUMBA_JOBS, "NUMBA_ENABLE_CUDASIM")
