import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from support import BUILD, CASES, EXAMPLES, ROOT, column, kernel, kernspect, ptxas, python_with, report

MATMUL = """
import sys, triton, triton.language as tl
from kernspect.triton import export

@triton.jit
def product(a, b, c, scale, k, TILE: tl.constexpr = 16):
    row, col = tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        total = tl.dot(tl.load(a + row * k + start + col), tl.load(b + (start + row) * TILE + col), total)
    tl.store(c + row * TILE + col, total * scale)

export(product, sys.argv[1],
       signature={"a": "*fp32:16", "b": "*fp32:16", "c": "*fp32", "scale": "fp16", "k": "i32:16"},
       grid=[1], shapes={"a": "[16, k]", "c": "[16, 16]"}, num_warps=1)
"""


def export(script, folder):
    path = os.pathsep.join([str(ROOT / "python"), *filter(None, [os.environ.get("PYTHONPATH")])])
    settings = {**os.environ, "PYTHONPATH": path, "TRITON_CACHE_DIR": str(folder / "cache")}
    subprocess.run([python_with("triton"), script, folder], env=settings, check=True)


def test_the_example_ships_a_kernel_without_python(tmp_path):
    export(EXAMPLES / "triton_export.py", tmp_path)
    jsonschema.validate(
        json.loads((tmp_path / "softmax.json").read_text()),
        json.loads((ROOT / "docs" / "sidecar.schema.json").read_text()),
    )
    x = np.random.default_rng(0).standard_normal((7, 781)).astype("f4")
    np.save(tmp_path / "x.npy", x)
    kernspect("run", "softmax.ptx", "softmax", "x=x.npy", "cols=781", "--save", "out=p.npy", cwd=tmp_path)
    weights = np.exp(x.astype("f8"))
    np.testing.assert_allclose(
        np.load(tmp_path / "p.npy"), weights / weights.sum(1, keepdims=True), rtol=1e-5
    )

    (cached,) = (tmp_path / "cache").glob("*/softmax.ptx")
    kernspect(
        "run", cached, "softmax", "x.npy", "f32[7,781]", 781, "--grid", 7, "--save", "1=q.npy", cwd=tmp_path
    )
    assert (tmp_path / "q.npy").read_bytes() == (tmp_path / "p.npy").read_bytes()


def test_promises_and_types_that_ptx_lacks_are_checked(tmp_path):
    (tmp_path / "script.py").write_text(MATMUL)
    export(tmp_path / "script.py", tmp_path)
    a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype("f4") for shape in ((16, 48), (48, 16)))
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    words = ["run", "product.ptx", "product", "a.npy", "b.npy", 0.5]
    kernspect(*words, 48, "--save", "c=c.npy", cwd=tmp_path)
    assert np.load(tmp_path / "c.npy").tolist() == (a @ b / 2).tolist()
    assert (
        "argument 4 (k) must be a multiple of 16, but is 40"
        in kernspect(*words, 40, cwd=tmp_path, code=1).stderr
    )


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Runs the tests of exports.py, and gives the folder of the kernels that it leaves."""
    folder = tmp_path_factory.mktemp("exports")
    export(Path(__file__).with_name("exports.py"), folder)
    shutil.rmtree(folder / "cache")
    return folder


def values_after(exports, name, *arguments, saved="out"):
    kernspect("run", f"{name}.ptx", name, *arguments, "--save", f"{saved}=saved.npy", cwd=exports)
    return np.load(exports / "saved.npy").tolist()


def test_variants_lie_side_by_side_under_their_own_names(exports):
    assert report("check", exports)["warnings"] == []
    schema = json.loads((ROOT / "docs" / "sidecar.schema.json").read_text())
    for path in exports.glob("*.json"):
        jsonschema.validate(json.loads(path.read_text()), schema)
    assert (
        values_after(exports, "add_64", "f32[1000]")
        == values_after(exports, "add_256", "f32[1000]")
        == [1] * 1000
    )
    assert ptxas(exports / "add_64.ptx").returncode == 0


def test_every_program_of_several_blocks_runs(exports):
    driver = {
        "LD_LIBRARY_PATH": str(BUILD / "fake-cuda"),
        "FAKE_CUDA_LOG": "1",
        "FAKE_CUDA_ARCH": "90",
        "FAKE_CUDA_VERSION": "13040",
    }

    def log_of(name, *words):
        return kernspect(
            "run", exports / f"{name}.ptx", name, "f32[1024]", *words, env=driver, code=None
        ).stderr

    assert "cluster 2,1,1, carveout -1, grid 8,1,1, stream 0\n" in log_of("pairs")
    assert "grid 8,1,1" in log_of("pairs", "--grid", 4)
    assert "grid 4,1,1, stream 0, cooperative\n" in log_of("cooperative")


def test_tuples_and_descriptors_become_several_parameters(exports):
    np.save(exports / "ones.npy", np.full(32, 0x3C, "u1"))  # 1.0 in e5m2
    assert values_after(exports, "scale", "ones.npy", "f32[32]", 2.5, 3, saved="pair_1") == [5.5] * 32
    scale = kernel(exports / "scale.ptx")
    assert column(scale, "name")[:4] == ["pair_0", "pair_1", "factors_0", "factors_1_0"]
    assert (column(scale, "element_type")[0], column(scale, "alignment")[1]) == ("e5m2", 16)
    assert (
        "holds f16"
        in kernspect("run", exports / "scale.ptx", "scale", "f16[32]", "f32[32]", 1, 1, code=1).stderr
    )

    tile = np.arange(256, dtype="f4")
    np.save(exports / "tile.npy", tile)
    axes = [16, 16, 16, 1]
    flags = [0] * (1 + ("tile_rounds_to_tf32" in column(kernel(exports / "tile_80.ptx"), "name")))
    assert values_after(exports, "tile_80", "tile.npy", *axes, *flags, *axes, "f32[256]") == tile.tolist()
    assert column(kernel(exports / "tile_90.ptx"), "size")[:6] == [128, 4, 4, 8, 8, 8]


@pytest.fixture
def cached(tmp_path):
    shutil.copy(CASES / "triton" / "vector_add.triton.json", tmp_path / "vector_add.json")
    return shutil.copy(CASES / "triton" / "vector_add.ptx", tmp_path / "vector_add.ptx")


def test_tritons_own_file_is_never_overwritten_and_ours_wins(cached):
    theirs = cached.with_suffix(".json").read_text()
    assert report("sidecar", cached)["path"] == str(cached.with_suffix(".kernspect.json"))
    assert cached.with_suffix(".json").read_text() == theirs
    cached.with_suffix(".kernspect.json").write_text(
        json.dumps({"parameters": [{"name": name} for name in "xyzn"]})
    )
    assert column(kernel(cached), "name") == [*"xyzn", "global_scratch", "profile_scratch"]
    assert column(kernel(cached), "hidden") == [False] * 4 + [True] * 2
    assert "is hidden" in kernspect("run", cached, "vector_add", "global_scratch=null", code=1).stderr


def test_scratch_with_a_size_is_allocated_for_each_block(cached, tmp_path):
    metadata = json.loads(cached.with_suffix(".json").read_text())
    cached.with_suffix(".json").write_text(json.dumps({**metadata, "global_scratch_size": 128}))
    kernspect(
        "run",
        cached,
        "vector_add",
        "f32[1]",
        "f32[1]",
        "f32[1]",
        1,
        "--grid",
        "3,2",
        "--save",
        f"global_scratch={tmp_path / 's'}",
    )
    assert (tmp_path / "s").stat().st_size == 6 * 128
