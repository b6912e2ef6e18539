"""Compiles and runs HIP for the tests."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from support import BUILD, IS_SANITIZED, ROOT, missing, tool

HIPCC = BUILD / "bin" / "kernspect-hipcc"
RESOURCES = BUILD / "lib" / "kernspect" / "hip"
PROGRAMS = ROOT / "tests" / "hip" / "programs"
WIDTHS = (32, 64)
ROUTES = ("plugin", "pass", "dwarf")

# A build of libkernspect-hip.so with the sanitizers, which then stands in for the usual one.
SANITIZED_RUNTIME = os.environ.get("KERNSPECT_SANITIZED_HIP")


@functools.cache
def sanitizing_loader():
    """The words that start a program on the sanitized runtime. LD_PRELOAD would also reach qemu."""
    sanitizer = subprocess.check_output([tool("c++"), "-print-file-name=libasan.so"], text=True).strip()
    # The sanitizers of GCC 12 cannot cope with the address randomisation of newer kernels.
    fixed = [tool("setarch"), "-R"]
    can_fix = subprocess.run([*fixed, "true"], capture_output=True, check=False).returncode == 0
    return [*(fixed if can_fix else []), tool("ld.so"), "--preload", f"{sanitizer}:{SANITIZED_RUNTIME}"]


def uses_runtime(program):
    """Programs that a test has built are in the temporary folder, and tools are not."""
    path = Path(program)
    is_built = path.is_relative_to(tempfile.gettempdir()) and path.is_file() and path != HIPCC
    return is_built and b"libkernspect-hip.so" in path.read_bytes()


def run(*words, code=0, env=None, **options):
    """Runs any program, and checks its exit code."""
    if SANITIZED_RUNTIME and uses_runtime(words[0]):
        words = (*sanitizing_loader(), *words)
    result = subprocess.run(
        list(map(str, words)),
        capture_output=True,
        text=True,
        timeout=900,
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


def require_hipcc():
    if IS_SANITIZED:
        pytest.skip("Clang cannot load plugins that are built with GCC's sanitizers")
    if not HIPCC.exists():
        missing("kernspect-hipcc")


def hipcc(*words, **options):
    require_hipcc()
    return run(HIPCC, *words, **options)


def riscv_clang(width):
    """Stock Clang for the device, with nothing of ours."""
    machine = ["-march=rv32imaf", "-mabi=ilp32f"] if width == 32 else ["-march=rv64imafd", "-mabi=lp64d"]
    return [
        tool("clang++-19"),
        f"--target=riscv{width}-unknown-elf",
        *machine,
        "-mcmodel=medany",
        "-fsigned-char",
    ]


def device_clang(width):
    """The same in HIP's device mode."""
    mode = ["-fcuda-is-device", "-aux-triple", f"riscv{width}-unknown-elf"]
    hip = ["-x", "hip", "--cuda-host-only", "-nogpuinc", "-nogpulib"]
    return [*riscv_clang(width), *hip, *(word for flag in mode for word in ("-Xclang", flag))]


def write(path, text):
    path.write_text(text)
    return path


def on_model(width, **machine):
    """The environment for a run on our model of Vortex. tests/hip/vortex/machine.hpp lists the settings."""
    settings = " ".join(f"{name}={value}" for name, value in {"width": width, "report": 1, **machine}.items())
    return {
        "VORTEX_DRIVER": "model",
        "LD_LIBRARY_PATH": str(BUILD / "vortex-model"),
        "VORTEX_MODEL": settings,
        "KERNSPECT_HIP_TIMEOUT": "60",
    }


def on_simulator(width):
    """The environment for a run on Vortex's own simulator, or None unless a variable names its folder."""
    folder = os.environ.get(f"KERNSPECT_SIMX_{width}")
    return folder and {"VORTEX_DRIVER": "simx", "LD_LIBRARY_PATH": f"{folder}/runtime"}


class Usage(NamedTuple):
    lanes: int  # the most that ran one instruction together
    instructions: list[int]  # of each warp, core by core

    @property
    def busy_warps(self):
        """A warp that only looked for work, and found none, does not count."""
        return sum(count * 4 >= max(self.instructions) for count in self.instructions)


def usage(result):
    """What each launch of a run on the model used."""
    launches = re.findall(r"^used lanes=(\d+) instructions=(\S+)$", result.stderr, re.MULTILINE)
    return [Usage(int(lanes), list(map(int, counts.split(",")))) for lanes, counts in launches]


def fallbacks(result):
    """Maps each kernel that `kernspect-hipcc -v` names to its reason for running on one lane, or to None."""
    lines = re.findall(r"kernel '(.*)' runs on (?:all lanes|one lane: (.*))$", result.stderr, re.MULTILINE)
    return {name: reason or None for name, reason in lines}
