"""Builds whole CUDA programs, and runs them under `kernspect exec`."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import IS_SANITIZED, KERNSPECT, ROOT, tool

PROGRAMS = ROOT / "tests" / "dropin" / "programs"


def toolkit():
    return Path(tool("nvcc")).resolve().parents[1]


def build(output, *words, cwd=None):
    """The toolkit's stub of the driver serves for linking, and is never on the program's path."""
    libraries = next(path for path in (toolkit() / "lib64", toolkit() / "lib") if path.exists())
    paths = [f"-L{libraries}/stubs", "-Xlinker", f"-rpath={libraries}"]
    command = [tool("nvcc"), "-Wno-deprecated-gpu-targets", *paths, *words, "-o", output]
    subprocess.run(command, cwd=cwd, check=True)
    return output


def cases_in(name):
    return re.findall(r"^CASE\((\w+)\)", (PROGRAMS / name).read_text(), re.M)


class Execution(NamedTuple):
    code: int
    stdout: str
    stderr: str
    report: dict

    @property
    def finding(self):
        (only,) = self.report["findings"]
        return only


def program_under_test():
    """An installation's, if the environment names one."""
    return os.environ.get("KERNSPECT_INSTALLED", KERNSPECT)


def environment(extra=None):
    """A sanitized core is loaded late, into a program that has no sanitizer of its own."""
    settings = {**os.environ, **(extra or {})}
    if IS_SANITIZED:
        runtime = subprocess.check_output([tool("c++"), "-print-file-name=libasan.so"], text=True).strip()
        settings["LD_PRELOAD"] = f"{runtime}:libstdc++.so.6"
    return settings


def execute(*words, env=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        result = subprocess.run(
            [program_under_test(), "exec", "--report", report, *map(str, words)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            env=environment(env),
            check=False,
            **options,
        )
        assert report.exists(), result.stderr
        assert "internal error" not in result.stderr
        return Execution(result.returncode, result.stdout, result.stderr, json.loads(report.read_text()))
