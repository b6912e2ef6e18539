import subprocess

import pytest
from support import BUILD, EXAMPLES, kernspect, ptxas, python_with
from support.clients import run_pytest, run_python, settings
from support.programs import execute


def test_kernels_on_the_backend(tmp_path):
    chosen = {"TRITON_DEFAULT_BACKEND": "kernspect", "KERNSPECT_CHECK": "all"}
    result, _ = run_pytest("triton", tmp_path, "triton_backend.py", "-W", "error::UserWarning", **chosen)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("gpu", ["sm_90", "sm_100"])
def test_kernels_for_newer_gpus(gpu, tmp_path):
    chosen = {"TRITON_DEFAULT_BACKEND": "kernspect", "KERNSPECT_CHECK": "all", "KERNSPECT_GPU": gpu}
    result, _ = run_pytest("triton", tmp_path, "triton_modern.py", **chosen)
    assert result.returncode == 0, result.stdout + result.stderr


def test_installing_the_backend_changes_nothing_until_it_is_chosen(tmp_path):
    script = """
import sys, triton
assert not triton.backends.backends["kernspect"].driver.is_active()
assert "kernspect._native" not in sys.modules
"""
    result = run_python("triton", tmp_path, "-c", script)
    assert result.returncode == 0, result.stderr


def test_exec_chooses_the_backend_with_its_own_options(tmp_path):
    script = """
import triton, planted
print(triton.runtime.driver.active.get_current_target().arch)
planted.launch(0)
"""
    run = execute(
        "--gpu", "sm_86", "--check", "race", python_with("triton"), "-c", script, env=settings(tmp_path)
    )
    assert (run.code, run.stdout, run.report["gpu"], run.finding["kind"]) == (1, "86\n", "sm_86", "race")


def test_rules_of_exports(tmp_path):
    result, _ = run_pytest("triton", tmp_path, "export_rules.py")
    assert result.returncode == 0, result.stdout + result.stderr


def test_autotuned_kernels_are_launched_from_cpp(tmp_path):
    result = run_python("triton", tmp_path, EXAMPLES / "triton_shipping" / "kernels.py", "out")
    assert result.returncode == 0, result.stderr
    printed = subprocess.check_output([BUILD / "bin" / "example_triton_launch", tmp_path / "out"], text=True)
    errors = {name: float(error) for name, error in map(str.split, printed.splitlines())}
    # The products of the attention are in tf32, which keeps ten bits.
    assert errors["layer_norm_0"] < 1e-5 > errors["layer_norm_1"]
    assert errors["attention_0"] < 5e-3 > errors["attention_1"]

    path = tmp_path / "out" / "layer_norm_1.ptx"
    refusal = kernspect("run", path, "layer_norm_1", "x=f32[2,2000]", "m=2", "n=2000", code=1).stderr
    assert "requires next_power_of_2(n) == 128, but n is 2000" in refusal
    assert ptxas(path).returncode == 0
