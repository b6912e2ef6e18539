"""The examples, `run --watch`, and the library's binary interface."""

import contextlib
import os
import signal
import subprocess

import pytest
from support import BUILD, EXAMPLES, FIXTURES, IS_SANITIZED, KERNSPECT, ROOT, tool
from support.cpu import require_jit

LIBRARY = BUILD / "lib" / "libkernspect.so"
SQUARES = (EXAMPLES / "squares.ptx").read_text()


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["example_c", "example_cpp"])
def test_an_example_runs_saxpy(name):
    assert (
        subprocess.check_output([BUILD / "bin" / name, EXAMPLES / "saxpy.ptx"], text=True) == "2.5 5 7.5 10\n"
    )


def test_the_live_example_follows_an_edit(tmp_path):
    (tmp_path / "k.ptx").write_text(SQUARES)
    with running(BUILD / "bin" / "example_live_reload", tmp_path / "k.ptx") as process:
        assert process.stdout.readline() == "0 1 4 9\n"
        (tmp_path / "k.ptx").write_text(SQUARES.replace("mul.f32", "add.f32"))
        assert process.stdout.readline() == "1 3 5 7\n"


def test_watch_outlasts_a_broken_edit(tmp_path):
    path = tmp_path / "k.ptx"
    path.write_text(SQUARES)
    with running(
        KERNSPECT, "run", path, "squares", 4, 1, "f32[4]", "--grid", 1, "--device", "cpu", "--watch"
    ) as process:
        assert process.stdout.readline().endswith("0, 1, 4, 9\n")
        path.write_text(SQUARES.replace("ret;", "bra gone;"))
        assert any("label 'gone' is not defined" in line for line in process.stderr)
        path.write_text(SQUARES.replace("mul.f32", "add.f32"))
        assert process.stdout.readline().endswith("1, 3, 5, 7\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer has its own operator new")
def test_finding_a_loaded_kernel_and_packing_its_arguments_allocate_nothing():
    subprocess.run([BUILD / "bin" / "bench_launch", FIXTURES / "race.ptx"], check=True)


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer's own locks do not survive a fork")
@pytest.mark.parametrize("action", ["fork", "exit"])
def test_no_child_crashes_or_hangs_while_launches_run(action):
    require_jit()
    settings = {**os.environ, "KERNSPECT_CACHE_BYTES": "0"}
    assert (
        subprocess.check_output([BUILD / "bin" / "fork_and_exit", action], env=settings, text=True) == "0\n"
    )


def test_only_the_c_api_is_exported():
    lines = subprocess.check_output([tool("nm"), "-D", "--defined-only", LIBRARY], text=True).splitlines()
    exported = {line.split()[-1].split("@")[0] for line in lines} - {"KERNSPECT_0"}
    exported.remove(
        "kernspect_find_entry_point"
    )  # The libraries with CUDA's names reach the core through it.
    header = "".join(path.read_text() for path in (ROOT / "include" / "kernspect").glob("*.h"))
    assert len(exported) == header.count("\nKS_API ")
    assert all(name.startswith("ks_") and f" {name}(" in header for name in exported)


def test_the_abi_is_that_of_the_baseline():
    subprocess.run(
        [ROOT / "scripts" / "abi.sh", "check", LIBRARY],
        env={"PATH": f"/usr/bin:{tool('abidiff').rpartition('/')[0]}"},
        check=True,
    )
