#!/usr/bin/env python3
"""Checks the CUDA device on a real GPU, after `make test`.

It runs the conformance suite, and compares the seven race kernels with the CPU device and with
their references. Loading a kernel compares its layout with cuFuncGetParamInfo, so every kernel of
the layout fixture is loaded too.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "bench"))
from race_kernels import RACES  # noqa: E402

PROGRAMS = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin"
FIXTURES = ROOT / "tests" / "fixtures"


def layout_agrees(name: str) -> bool:
    """A kernel is loaded before its arguments are checked, so missing ones show that it loaded."""
    command = [str(PROGRAMS / "kernspect"), "run", str(FIXTURES / "layouts.ptx"), name, "--device", "cuda"]
    message = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    return "missing argument" in message


def main() -> int:
    settings = {**os.environ, "KERNSPECT_TEST_DEVICE": "cuda"}
    suite = subprocess.run(
        [PROGRAMS / "api_tests", "--gtest_filter=Conformance.*:Variables.*", "--gtest_brief=1"],
        env=settings,
        check=False,
    )
    if suite.returncode != 0:
        return 1
    verdicts = {
        f"layout of {name}": layout_agrees(name) for name in ("overaligned", "large", "scale", "spilled")
    }
    for name, (make, _, size) in RACES.items():
        race = make(size)
        on_gpu, on_cpu = (
            race.run(PROGRAMS / "kernspect", name, "--device", each)[1] for each in ("cuda", "cpu")
        )
        same = np.mean([np.mean(on_gpu[index] == on_cpu[index]) for index in race.expected()])
        verdicts[f"{name}, {same:.1%} identical to the CPU"] = race.is_right(on_gpu) and race.is_right(on_cpu)
    for what, is_right in verdicts.items():
        print(f"{'ok' if is_right else 'WRONG':6}{what}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
