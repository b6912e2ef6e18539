"""Runs the command line for the tests, and finds their inputs and tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
CASES = ROOT / "tests" / "cases"
EXAMPLES = ROOT / "examples"
BUILD = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build"))
KERNSPECT = BUILD / "bin" / "kernspect"
IS_SANITIZED = "KERNSPECT_SANITIZED" in os.environ
IS_LONG = "KERNSPECT_LONG" in os.environ  # as `make test-long` sets it
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"

long_only = pytest.mark.skipif(not IS_LONG, reason="`make test-long` runs it")


def seeds(variable, usual, long):
    """The seeds of a random test. The environment variable, if it is set, says how many."""
    return range(int(os.environ.get(variable, long if IS_LONG else usual)))


def kernspect(*words, code=0, env=None, **options):
    """Runs the program, and checks its exit code unless `code` is None."""
    result = subprocess.run(
        [KERNSPECT, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert result.returncode in ((0, 1, 2) if code is None else (code,)), result.stderr
    assert "internal error" not in result.stderr
    return result


def report(*words, **options):
    return json.loads(kernspect(*words, "--json", **options).stdout)


def kernels(path, *words, **options):
    return report("inspect", path, *words, **options)["kernels"]


def kernel(path, *words, **options):
    (only,) = kernels(path, *words, **options)
    return only


def column(description, key):
    return [parameter[key] for parameter in description["parameters"]]


def write_ptx(folder, text, name="k.ptx", header=HEADER):
    path = folder / name
    path.write_text(header + text)
    return path


def missing(what):
    """A skip for people, and a failure for CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is needed in CI")
    pytest.skip(f"{what} is not available")


def tool(name):
    return (
        os.environ.get(name.upper())
        or shutil.which(name)
        or shutil.which(name, path="/usr/local/cuda/bin")
        or missing(name)
    )


def shared_folder(*parts):
    """Test data from other projects, which lies beside the checkout and is not ours to commit."""
    path = Path(os.environ.get("KERNSPECT_SHARED", ROOT.parent / "shared"), *parts)
    return path if path.exists() else missing(path)


def toolkit_library(name):
    found = sorted(Path(tool("nvcc")).resolve().parents[1].glob(f"lib*/lib{name}.so*"))
    return found[-1] if found else missing(f"lib{name}.so")


def python_with(module):
    """An interpreter that can import `module`."""
    for python in (os.environ.get("KERNSPECT_TOOLS_PYTHON"), sys.executable):
        if (
            python
            and subprocess.run(
                [python, "-c", f"import {module}"], capture_output=True, check=False
            ).returncode
            == 0
        ):
            return python
    return missing(f"the Python module {module}")


def nvcc(folder, source, *flags, name="k.ptx"):
    (folder / "k.cu").write_text(source)
    subprocess.run([tool("nvcc"), *flags, "k.cu", "-o", name], cwd=folder, check=True)
    return folder / name


def ptxas(path, arch="sm_80"):
    command = [tool("ptxas"), "-v", f"-arch={arch}", path, "-o", path.with_suffix(".cubin")]
    return subprocess.run(command, capture_output=True, text=True, check=False)
