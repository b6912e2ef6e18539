"""Races Triton's interpreter on Triton kernels of f16, each on one thread."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from processes import ROOT, print_row, print_titles, report
from race_kernels import Array


def attend(queries: Array, keys: Array, values: Array) -> Array:
    weights = np.exp(queries @ keys.T)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ values)


# Each job of triton_kernels.py, with its title, the shape of its inputs together, and a reference.
JOBS: dict[str, tuple[str, tuple[int, int, int], Callable[..., Array]]] = {
    "matmul_64": ("matmul, 512 x 512, tiles of 64", (2, 512, 512), np.matmul),
    "matmul_128": ("matmul, 512 x 512, tiles of 128", (2, 512, 512), np.matmul),
    "attention": ("attention, 1,024 x 64, tiles of 64", (3, 1024, 64), attend),
}


def with_triton(step: str, job: str, folder: Path, **settings: str) -> str:
    python = os.environ.get("KERNSPECT_TOOLS_PYTHON", sys.executable)
    settings |= {"PYTHONPATH": str(ROOT / "python"), "TRITON_CACHE_DIR": str(folder), "OMP_NUM_THREADS": "1"}
    command = [python, "-B", str(ROOT / "bench" / "triton_kernels.py"), step, job, str(folder)]
    return subprocess.check_output(command, env={**os.environ, **settings}, text=True)


def race(job: str, folder: Path) -> None:
    title, shape, reference = JOBS[job]
    inputs = np.random.default_rng(0).uniform(-1, 1, shape).astype("f2")
    arguments = [f"size={shape[1]}", "--save", f"out={folder}/ours.npy"]
    for name, array in zip("abc", inputs, strict=False):
        np.save(folder / f"{name}.npy", array)
        arguments.append(f"{name}={folder}/{name}.npy")
    with_triton("export", job, folder)
    theirs = float(with_triton("interpret", job, folder, TRITON_INTERPRET="1"))
    flags = ["--device", "cpu", "--engine", "jit", "--threads", "1", "--repeat", "9"]
    ours = report("run", folder / "k.ptx", "k", *arguments, *flags)["time_ms"]
    # A finding would end the benchmark here.
    report("run", folder / "k.ptx", "k", *arguments[:1], *arguments[3:], "--check", "all")
    for name in ("ours", "theirs"):
        np.testing.assert_allclose(
            np.load(folder / f"{name}.npy"), reference(*inputs.astype("f8")), rtol=1e-3, atol=1e-3
        )
    print_row(title, f"{ours:.1f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    print_titles("Triton kernel", "Ours, ms", "Triton's interpreter, ms", "Theirs / ours")
    for each in JOBS:
        with tempfile.TemporaryDirectory() as temporary:
            race(each, Path(temporary))
