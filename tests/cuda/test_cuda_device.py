"""The CUDA device, on a test double of the driver."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, EXAMPLES, FIXTURES, ROOT, kernspect, report, tool

DOUBLE = {"LD_LIBRARY_PATH": str(BUILD / "fake-cuda")}
SAXPY = ["saxpy", "--grid", 1, 4, 1, "f32[4]", "f32[4]"]


def run(path, *words, code=0, **settings):
    env = {
        **DOUBLE,
        "FAKE_CUDA_LOG": "1",
        **{f"FAKE_CUDA_{key.upper()}": str(value) for key, value in settings.items()},
    }
    return kernspect("run", path, *words, env=env, code=code).stderr


def test_our_declarations_agree_with_cuda_h():
    include = Path(tool("nvcc")).resolve().parents[1] / "include"
    subprocess.run(
        [
            tool("c++"),
            "-std=c++20",
            "-fsyntax-only",
            f"-I{include}",
            f"-I{ROOT / 'src'}",
            Path(__file__).with_name("declarations.cpp"),
        ],
        check=True,
    )
    versions = re.findall(r"PFN_(\w+)_v(\d+)\)", (include / "cudaTypedefs.h").read_text())
    for name, abi in re.findall(
        r"^DRIVER_FUNCTION\((\w+), (\d+)", (ROOT / "src/devices/cuda/driver.def").read_text(), re.MULTILINE
    ):
        assert int(abi) == max(
            int(version) for each, version in versions if each == name and int(version) <= 12000
        ), name


@pytest.mark.parametrize("arch", ["86", "90"])
def test_it_passes_the_conformance_suite(arch):
    settings = {**os.environ, **DOUBLE, "KERNSPECT_TEST_DEVICE": "cuda", "FAKE_CUDA_ARCH": arch}
    subprocess.run(
        [BUILD / "bin" / "api_tests", "--gtest_filter=Conformance*:Variables.*:Structs.*"],
        env=settings,
        check=True,
    )


@pytest.mark.parametrize(("arch", "image"), [(86, "sm_80 cubin"), (90, "sm_90 cubin"), (120, "sm_80 ptx")])
def test_the_driver_gets_only_the_image_that_we_chose(arch, image):
    log = run(FIXTURES / "saxpy.o", *SAXPY, arch=arch)
    assert f"driver: load {image}," in log
    assert f"ran saxpy on cuda:0 (Test Double, sm_{arch})" in log


def test_what_cannot_run_is_refused_before_the_driver_sees_it():
    assert "add -gencode arch=compute_75,code=sm_75" in run(FIXTURES / "saxpy.o", *SAXPY, arch=75, code=1)
    assert "use a driver for CUDA 13.0 or newer" in run(EXAMPLES / "saxpy.ptx", *SAXPY, version=12040, code=1)
    assert "but the limit is 101376" in run(EXAMPLES / "saxpy.ptx", *SAXPY, "--shared", 101377, code=1)
    assert "a multiple of the cluster" in run(
        FIXTURES / "clusters.sm_90a.cubin", "paired", "--grid", 3, "s32[3]", arch=90, code=1
    )


def test_options_reach_the_driver(tmp_path):
    path = shutil.copy(EXAMPLES / "saxpy.ptx", tmp_path)
    (tmp_path / "saxpy.json").write_text('{"shared_memory_carveout": 50}')
    assert "optimisation 4, registers 0" in run(path, *SAXPY)
    assert "optimisation 0, registers 40\ndriver: launch saxpy, cluster 1,1,1, carveout 50" in run(
        path, *SAXPY, "--no-optimize", "--max-registers", 40
    )
    Path(path).write_text(re.sub(r"\.target \w+", r"\g<0>, debug", Path(path).read_text()))
    assert "optimisation 0" in run(path, *SAXPY), "a real driver refuses to optimise such PTX"
    assert "cluster 2,1,1" in run(
        FIXTURES / "clusters.sm_90a.cubin", "paired", "--grid", 4, "s32[4]", arch=90
    )


def test_the_drivers_failures_are_explained():
    assert "the log's own words" in run(EXAMPLES / "saxpy.ptx", *SAXPY, mode="bad-jit", code=1)
    assert "the driver has parameter 0" in run(EXAMPLES / "saxpy.ptx", *SAXPY, mode="moved-parameter", code=1)
    assert "can no longer use the GPU" in run(
        EXAMPLES / "saxpy.ptx", "saxpy", "--grid", 1, 4, 1, "null", "null", code=1
    )


def test_the_stub_library_is_no_driver():
    settings = {**DOUBLE, "FAKE_CUDA_MODE": "stub"}
    assert report("run", EXAMPLES / "saxpy.ptx", *SAXPY, env=settings)["device"] == "cpu"
    assert (
        report("run", EXAMPLES / "saxpy.ptx", *SAXPY, "--device", "cuda", env=settings, code=1)["errors"][0][
            "code"
        ]
        == "device_unavailable"
    )


def test_the_script_for_a_real_gpu_works_on_the_double():
    subprocess.run(
        [sys.executable, "-B", ROOT / "scripts" / "check_on_gpu.py"], env={**os.environ, **DOUBLE}, check=True
    )
