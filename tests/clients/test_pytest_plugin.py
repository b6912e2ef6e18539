import json

import pytest
from support.clients import run_pytest, run_python, with_toolkit


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plugin")


@pytest.mark.parametrize("workers", [0, 2])
def test_a_finding_fails_the_test_that_caused_it(folder, workers):
    result, outcomes = run_pytest(
        "triton", folder, "planted.py", "--kernspect=H100", "--kernspect-check=all", "-n", workers
    )
    assert outcomes == {
        "race": "FAILED",
        "same_race_again": "FAILED",
        "race_in_a_fixture": "ERROR",
        "swallowed_fault": "FAILED",
        "known_race": "XFAIL",
    }, result.stdout + result.stderr
    assert "2 passed" in result.stdout
    assert "planted.py:15" in result.stdout
    assert "tl.store(cells + tl.program_id(0) * STEP" in result.stdout


def test_findings_that_are_expected_or_suppressed_leave_the_run_green(folder):
    options = ["--kernspect=H100", "--kernspect-check=race", "--kernspect-report=found.json"]
    result, _ = run_pytest("triton", folder, "planted.py", *options, "-k", "known or expected")
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads((folder / "found.json").read_text())["findings"][0]["count"] == 2

    (folder / "known.txt").write_text("race mark\n")
    result, _ = run_pytest(
        "triton", folder, "planted.py", *options, "--kernspect-suppress=known.txt", "-k", "again"
    )
    assert (result.returncode, "1 suppressed" in result.stderr) == (0, True), result.stdout + result.stderr


def test_bad_options_are_refused_before_any_test(folder):
    for option, message in [("--kernspect=H1000", "H1000"), ("--kernspect-suppress=gone.txt", "gone.txt")]:
        result, _ = run_pytest("pytest", folder, "planted.py", option)
        assert (result.returncode, message in result.stderr, result.stdout) == (2, True, "")
    result = run_python("pytest", folder, "-c", "import pytest; pytest.main(['--kernspect=A100'])")
    assert "cannot go to pytest.main()" in result.stderr


def test_a_fault_in_cuda_fails_only_its_own_test(folder):
    options = ["--kernspect=A100", "--kernspect-check=all"]
    result, outcomes = run_pytest("numba_cuda", folder, "with_numba.py", *options, **with_toolkit())
    assert outcomes == {"overrun_that_nobody_waits_for": "FAILED", "race": "FAILED"}, (
        result.stdout + result.stderr
    )
    assert "tile[63 - cuda.threadIdx.x]" in result.stdout
    assert "leak:" not in result.stderr
