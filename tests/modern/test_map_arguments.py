"""Tensor maps as arguments of `run`, given outright or by a sidecar."""

import json
import shutil

import numpy as np
import pytest
from support import BUILD, CASES, kernel, kernspect, ptxas, write_ptx
from support.cpu import HOPPER, launch

MATRIX = np.arange(1, 73, dtype="f4").reshape(6, 12)
BOX = np.pad(MATRIX[:, :8], ((0, 2), (0, 0)))
RULE = {"box": [8, 8], "element": "f32", "shape": ["rows", "columns"]}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("m.npy", MATRIX)
    shutil.copy(CASES / "tensor_map.ptx", "box.ptx")
    return tmp_path / "box.ptx"


def describe(path, **changes):
    path.with_suffix(".json").write_text(
        json.dumps({"parameters": [{}, {"tensor_map": RULE | changes}, {}, {}]})
    )


def run(path, *words, **options):
    shape = ["--grid", 1, "--block", 1, "--gpu", "H100", "--save", "out=out.npy"]
    return kernspect("run", path, "box", "f32[8,8]", *words, *shape, **options)


def test_a_map_has_its_box_its_swizzle_and_its_filling(path):
    assert ptxas(path, "sm_90").returncode == 0
    run(path, "map:8x8:m.npy", 0, 0)
    assert np.load("out.npy").tolist() == BOX.tolist()
    run(path, "map=map:8x8,swizzle32,nan:m.npy", 0, 0)
    swizzled = np.vstack([BOX[:4], np.roll(BOX[4:], 4, axis=1)])
    np.testing.assert_array_equal(np.load("out.npy"), np.where(swizzled == 0, np.nan, swizzled))


def test_with_a_sidecar_the_array_is_enough(path):
    describe(path)
    assert launch(path, "box", np.zeros((8, 8), "f4"), MATRIX)[0].tolist() == BOX.tolist()
    assert kernel(path)["parameters"][1]["tensor_map"]["box"] == [8, 8]
    assert "box 8x8, f32" in kernspect("inspect", path).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["m.npy", 0, 0], 'if that is a tensor map, pass one, or give its "tensor_map"'),
        (["map:8x6:m.npy", 0, 0], "a row of its box has 24 bytes"),
        (["map:8:m.npy", 0, 0], "its shape has 2 axes, but the box has 1"),
        (["map:8x8:f32[6,10]", 0, 0], "its stride along axis 1 is 40 bytes"),
        (["map:8x8,f16:m.npy", 0, 0], "it holds f32, but the map is of f16"),
        (["map:8x8,swizzle48:m.npy", 0, 0], "a swizzle spans 32, 64 or 128 bytes"),
        (["map:8x8,swizle32:m.npy", 0, 0], "'swizle32' is not nan, a swizzle"),
        (["map:8x0:m.npy", 0, 0], "expected a box of one to five sides"),
        (["map:8x8:3", 0, 0], "a tensor map needs an array"),
        (["map:8x8:m.npy", "map:8x8:m.npy", 0], "is a tensor map, but the kernel takes u32"),
        (["map:4x8:m.npy", 0, 0], "wrong transaction count"),
        (["hex:" + "00" * 128, 0, 0], "the tensor map of this copy is not valid"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(path, words, message):
    result = run(path, *words, code=None)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.parametrize(
    ("changes", "words", "message"),
    [
        ({}, ["map:4x16:m.npy"], "has the box 4x16, f32, but the kernel was compiled for the box 8x8, f32"),
        ({}, ["s32[6,12]"], "it holds s32, but the map is of f32"),
        ({}, ["m.npy", 6, 11], "(columns) is 11, but the array of argument 1 (map) has 12 there"),
        ({"box": [8, "x"]}, ["m.npy"], "must be one to five whole numbers"),
        ({"element": "f24"}, ["m.npy"], 'no elements of the type "f24"'),
        ({"shape": ["rows"]}, ["m.npy"], "one parameter for each side"),
        ({"strides": ["rows", "map"]}, ["m.npy"], "names 'map', which is no integer parameter"),
    ],
)
def test_what_disagrees_with_a_sidecar_is_refused(path, changes, words, message):
    describe(path, **changes)
    assert message in run(path, *words, code=1).stderr


def test_another_box_is_a_breaking_change(path):
    describe(path)
    path.with_name("saved.json").write_text(kernspect("inspect", path, "--json").stdout)
    kernspect("diff", "saved.json", path)
    describe(path, swizzle=32)
    changes = kernspect("diff", "saved.json", path, code=1).stdout
    assert "changed from box 8x8, f32 to box 8x8, swizzle 32, f32" in changes


def test_on_a_gpu_the_driver_encodes_the_map(tmp_path):
    """The test double of the driver writes its own arguments into the map, and this kernel shows them."""
    copies = "".join(f"ld.param.u64 %v, [map+{at}]; st.global.u64 [%p+{at}], %v;" for at in range(0, 64, 8))
    text = f""".entry k(.param .u64 out, .param .align 64 .b8 map[128]) {{
        .reg .b64 %p, %v; ld.param.u64 %p, [out]; {copies} ret; }}"""
    words = ["u64[8]", "map:4x32,swizzle64,nan:bf16[6,40]", "--grid", 1, "--block", 1, "--device", "cuda"]
    double = {"LD_LIBRARY_PATH": str(BUILD / "fake-cuda"), "FAKE_CUDA_ARCH": "90"}
    kernspect(
        "run",
        write_ptx(tmp_path, text, header=HOPPER),
        "k",
        *words,
        "--save",
        f"0={tmp_path}/out.npy",
        env=double,
    )
    assert np.load(tmp_path / "out.npy").tolist() == [9, 40, 6, 80, 32, 4, 2, 1]
