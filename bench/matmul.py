"""Races Triton's interpreter on a Triton matmul, each on one thread."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import ROOT, print_row, print_titles, report

SIZE = 512


def with_triton(job: str, folder: Path, **settings: str) -> str:
    python = os.environ.get("KERNSPECT_TOOLS_PYTHON", sys.executable)
    settings |= {"PYTHONPATH": str(ROOT / "python"), "TRITON_CACHE_DIR": str(folder), "OMP_NUM_THREADS": "1"}
    command = [python, "-B", str(ROOT / "bench" / "matmul_kernel.py"), job, str(folder)]
    return subprocess.check_output(command, env={**os.environ, **settings}, text=True)


def race(folder: Path) -> None:
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, SIZE, SIZE)).astype("f2")
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    with_triton("export", folder)
    theirs = float(with_triton("interpret", folder, TRITON_INTERPRET="1"))
    arguments = [f"a={folder}/a.npy", f"b={folder}/b.npy", f"size={SIZE}", "--save", f"c={folder}/ours.npy"]
    flags = ["--device", "cpu", "--threads", "1", "--repeat", "5"]
    ours = report("run", folder / "matmul.ptx", "matmul", *arguments, *flags)["time_ms"]
    for name in ("ours", "theirs"):
        np.testing.assert_allclose(np.load(folder / f"{name}.npy"), a.astype("f8") @ b, rtol=1e-3, atol=1e-3)
    print_titles("Triton matmul", "Ours, ms", "Triton's interpreter, ms", "Theirs / ours")
    print_row(f"{SIZE} x {SIZE}, f16", f"{ours:.1f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        race(Path(temporary))
