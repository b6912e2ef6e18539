"""Runs a Python that has some client of ours, with the package from the build tree."""

import os
import re
import subprocess

from support import BUILD, ROOT, python_with
from support.programs import environment, toolkit

CLIENTS = ROOT / "tests" / "clients"


def settings(folder, **extra):
    """Whatever is on PYTHONPATH already stays, so that it can bring another version of Triton."""
    path = [str(BUILD / "python"), str(CLIENTS), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(path),
        "PYTHONDONTWRITEBYTECODE": "1",
        "TRITON_CACHE_DIR": str(folder / "triton"),
        "TRITON_DEFAULT_FP_FUSION": "1",  # Triton 3.9 warns unless this is set.
        "XDG_CACHE_HOME": str(folder / "cache"),
        **extra,
    }


def with_toolkit():
    return {"CUDA_HOME": str(toolkit()), "CUDA_PATH": str(toolkit())}


def run_python(module, folder, *words, **extra):
    command = [python_with(module), *map(str, words)]
    env = environment(settings(folder, **extra))
    return subprocess.run(
        command, env=env, cwd=folder, capture_output=True, text=True, timeout=900, check=False
    )


def run_pytest(module, folder, name, *words, **extra):
    """Gives the process, and the outcome of each test that did not simply pass."""
    own = ["-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", "-rfEx", CLIENTS / name]
    result = run_python(module, folder, *own, *words, **extra)
    outcomes = re.findall(r"^(FAILED|ERROR|XFAIL) \S*::test_(\w+)", result.stdout, re.M)
    return result, {test: outcome for outcome, test in outcomes}
