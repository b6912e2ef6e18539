"""A launch that would surely give garbage is refused, and a repeat is the same as a single launch."""

import json
import os
import shutil
import struct
import subprocess

import numpy as np
import pytest
from support import BUILD, CASES, EXAMPLES, FIXTURES, KERNSPECT, kernspect, nvcc, report, write_ptx
from support.cpu import entry

FAULTS = CASES / "launch-faults"
ONE = ["--grid", 1, "--block", 1]
DRIVER = {"LD_LIBRARY_PATH": str(BUILD / "fake-cuda"), "FAKE_CUDA_LOG": "1", "FAKE_CUDA_ARCH": "90"}


def refusal(*words, **options):
    result = kernspect("run", *words, code=1, **options)
    assert "driver: launch" not in result.stderr
    return result.stderr


def shown(*words, **options):
    """The values of the last buffer that `run` prints."""
    return kernspect("run", *words, **options).stdout.splitlines()[-1].partition(": ")[2]


@pytest.fixture(scope="module")
def fill_cubin(tmp_path_factory):
    source = 'extern "C" __global__ void fill(float* out, float value) { out[threadIdx.x] = value; }'
    return nvcc(tmp_path_factory.mktemp("fill"), source, "-cubin", "-arch=sm_90", name="fill.cubin")


def test_a_scalar_whose_type_is_unknown_is_not_guessed(fill_cubin):
    words = [fill_cubin, "fill", *ONE, "f32[1]"]
    message = refusal(*words, 2, env=DRIVER)
    assert "f32:2" in message
    assert "u32:2" in message
    assert "f32:2.5" in refusal(*words, 2.5, env=DRIVER)
    for accepted in (0, "f32:2"):
        assert "driver: launch fill" in kernspect("run", *words, accepted, env=DRIVER).stderr


def test_a_cubin_needs_a_driver_of_its_toolkits_major_release(fill_cubin):
    assert "native" not in kernspect("compat", fill_cubin, "--gpu", "H100", "--driver", 12.2, code=1).stdout
    assert "native" in kernspect("compat", fill_cubin, "--gpu", "H100", "--driver", 13.0).stdout


@pytest.mark.parametrize("element", ["f64", "s32", "f16", "bf16", "e4m3"])
def test_an_array_that_the_code_would_misread_is_refused(element):
    assert f"holds {element}" in refusal(
        EXAMPLES / "saxpy.ptx", "saxpy", *ONE, 1, 2, f"{element}[4]", "f32[1]"
    )


def test_bytes_or_a_sidecar_say_that_it_is_meant(tmp_path):
    path = shutil.copy(EXAMPLES / "saxpy.ptx", tmp_path)
    (tmp_path / "x.bin").write_bytes(struct.pack("<f", 3))
    assert shown(path, "saxpy", *ONE, 1, 2, tmp_path / "x.bin", "f32[1]") == "6"
    (tmp_path / "saxpy.json").write_text(json.dumps({"parameters": [{}, {}, {"element_type": "f64"}, {}]}))
    assert shown(path, "saxpy", *ONE, 1, 2, "f64[1]", "f32[1]") == "0"


def test_code_that_only_moves_its_elements_takes_any_type_of_their_width(tmp_path):
    path = write_ptx(tmp_path, entry("ld.global.f32 %f1, [%rd0]; st.global.f32 [%rd0+4], %f1;"))
    np.save(tmp_path / "x.npy", np.array([7, 0], "i4"))
    assert shown(path, "k", *ONE, tmp_path / "x.npy") == "7, 7"


def test_code_that_moves_floats_as_integers_may_be_given_their_bits(tmp_path):
    body = "ld.global.u32 %r1, [%rd0]; add.f32 %r1, %r1, %r1; st.global.u32 [%rd0], %r1;"
    words = [write_ptx(tmp_path, entry(body)), "k", *ONE]
    assert "holds u32, but the kernel seems to use it as f32" in kernspect("run", *words, "u32[1]").stderr
    for other in ("f64", "s64", "f16"):
        assert f"holds {other}" in refusal(*words, f"{other}[2]")


def test_the_promises_in_tritons_cache_are_checked():
    words = [FAULTS / "triton_cache" / "fill.ptx", "fill", "--grid", 1]
    assert "(n) must be a multiple of 16, but is 5" in refusal(*words, "f32[8]", 5)
    assert "holds s32" in refusal(*words, "s32[16]", 16)
    assert shown(*words, "f32[16]", 16).startswith("1, 1, 1")


def test_tritons_warps_are_a_requirement():
    words = [CASES / "wrong-answers" / "triton_3_1.ptx", "ones", "--grid", 1, "f32[128]"]
    assert "128" in refusal(*words, "--block", 32)
    assert "min 1, max 1" in shown(*words)


def test_an_export_that_records_no_blocks_per_program_still_counts_programs(tmp_path):
    header = ".version 8.0\n.target sm_90\n.address_size 64\n"
    path = write_ptx(tmp_path, ".entry k() .explicitcluster .reqnctapercluster 2 { ret; }", header=header)
    path.with_suffix(".json").write_text(json.dumps({"name": "k", "grid": "4", "triton_constants": {}}))
    assert report("run", path, "k", env=DRIVER)["grid"] == [8, 1, 1]


def test_a_pointer_into_shared_memory_is_an_offset_and_no_buffer():
    words = [CASES / "wrong-answers" / "opencl_local.ptx", "pair", *ONE, "--shared", 8, "u32[2]"]
    assert "argument 1" in refusal(*words, "u32[1]", "u32[1]")
    assert shown(*words, 0, 4) == "1, 2"


def test_every_repeat_starts_with_fresh_variables_and_an_empty_heap(tmp_path):
    assert shown(FAULTS / "counter.ptx", "counter", *ONE, "u32[1]", "--repeat", 3) == "1"
    source = """extern "C" __global__ void k(unsigned* out) {
      if (auto* p = (volatile char*)malloc(1 << 20)) *out = *p = 1;
    }"""
    assert shown(nvcc(tmp_path, source, "-ptx", "-arch=sm_80"), "k", *ONE, "u32[1]", "--repeat", 100) == "1"


def test_a_watched_run_starts_with_fresh_variables(tmp_path):
    path = shutil.copy(FAULTS / "counter.ptx", tmp_path)
    command = [KERNSPECT, "run", path, "counter", *map(str, ONE), "u32[1]", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        first = process.stdout.readline()
        (tmp_path / "counter.json").write_text("{}")
        second = process.stdout.readline()
        process.kill()
    assert first == second == "out = u32[1]: 1\n"


def test_an_input_may_be_truncated_once_it_has_been_read(tmp_path):
    x, y = tmp_path / "x.bin", tmp_path / "y.bin"
    x.write_bytes(struct.pack("<f", 3) * (2 << 20))
    os.mkfifo(y)
    words = [EXAMPLES / "saxpy.ptx", "saxpy", *ONE, 1, 2, x, y, "--repeat", 2]
    with subprocess.Popen([KERNSPECT, "run", *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        with y.open("wb") as pipe:  # Arguments are read in order, so x has been read when this opens.
            os.truncate(x, 0)
            pipe.write(struct.pack("<f", 1))
        assert process.stdout.read().endswith(": 0, 0, 224, 64\n")  # These are the bytes of 7.0.


def test_a_grid_of_clusters_is_multiplied_only_on_the_cpu():
    words = [CASES / "mismatches" / "blocks_are_clusters.ptx", "k", "u32[6]", "--grid", 3]
    assert shown(*words, "--device", "cpu") == "1, 1, 1, 1, 1, 1"
    assert "grid 3,1,1" in kernspect("run", *words, env=DRIVER).stderr


def test_a_large_cluster_is_opted_into_and_a_larger_one_refused():
    words = [
        CASES / "mismatches" / "total_shared.ptx",
        "k",
        "u32[1]",
        "--grid",
        64,
        "--block",
        1,
        "--cluster",
    ]
    assert "cluster 16,1,1" in kernspect("run", *words, 16, env=DRIVER).stderr
    assert "cluster" in refusal(*words, 64, "--device", "cpu")


def test_warps_are_given_registers_in_fours(tmp_path):
    source = (CASES / "mismatches" / "many_registers.cu").read_text()
    words = [
        nvcc(tmp_path, source, "-cubin", "-arch=sm_90", name="k.cubin"),
        "k",
        "s32[160]",
        "--grid",
        1,
        "--block",
    ]
    assert "registers" in refusal(*words, 416, env=DRIVER)
    kernspect("run", *words, 384, env=DRIVER)


@pytest.mark.parametrize("error", [226, 700, 721, 810, 911])
def test_an_error_that_spoils_the_process_says_so(error):
    words = ["run", EXAMPLES / "saxpy.ptx", "saxpy", *ONE, 1, 1, "null", "null"]
    (problem,) = report(*words, env={**DRIVER, "FAKE_CUDA_FAULT": str(error)}, code=1)["errors"]
    assert "can no longer use the GPU" in problem["message"]


def test_a_changed_bit_in_a_compressed_bundle_is_noticed(tmp_path):
    content = bytearray((FIXTURES / "hip" / "zstd.hipfb").read_bytes())
    content[348] ^= 1
    (tmp_path / "changed.hipfb").write_bytes(content)
    assert "hash" in kernspect("check", tmp_path / "changed.hipfb", code=2).stderr
