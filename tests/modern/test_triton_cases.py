"""Triton 3.6's matrix products for sm_90a and sm_100a, against a float64 product."""

import re
import shutil

import numpy as np
import pytest
from support import report, shared_folder
from support.cpu import launch

M, N, K = 150, 112, 336
TILES = {
    "matmul_wgmma": (64, 64),
    "matmul_tma": (64, 64),
    "matmul_cluster": (128, 64),
    "matmul_tcgen05": (128, 64),
    "matmul_tcgen05_m64": (64, 64),
}
LACK_A_FENCE = ("matmul_wgmma", "matmul_tcgen05")


def case(name):
    """Its file, its kernel and its grid."""
    rows, columns = TILES[name]
    kernel = "matmul" if name in LACK_A_FENCE else "matmul_described"
    return shared_folder("cases", "modern") / f"{name}.ptx", kernel, f"{-(-M // rows)},{-(-N // columns)}"


def findings(path, kernel, grid, *flags, code):
    arrays = [f"f16[{M},{K}]", f"f16[{K},{N}]", f"f16[{M},{N}]"]
    return report("run", path, kernel, *arrays, M, N, K, "--grid", grid, "--check", "all", *flags, code=code)[
        "findings"
    ]


@pytest.mark.parametrize("name", TILES)
def test_the_product(name):
    path, kernel, grid = case(name)
    generator = np.random.default_rng(0)
    a, b = (generator.uniform(-1, 1, shape).astype("f2") for shape in ((M, K), (K, N)))
    start = np.full((M, N), np.nan, "f2")
    c = launch(path, kernel, a, b, start, M, N, K, grid=grid, block=None, levels=("none", "avx2"))[2]
    np.testing.assert_allclose(c, a.astype("f8") @ b.astype("f8"), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", TILES)
def test_the_only_finding_is_the_fence_that_triton_leaves_out(name, tmp_path):
    path, kernel, grid = case(name)
    if name in LACK_A_FENCE:
        found = findings(path, kernel, grid, code=1)
        assert {(each["kind"], "no proxy fence" in each["message"]) for each in found} == {("race", True)}
        shutil.copy(path.with_suffix(".json"), tmp_path)
        mended = re.sub(r"cp\.async\.wait_group\s+\d+;", r"\g<0> fence.proxy.async;", path.read_text())
        path = tmp_path / path.name
        path.write_text(mended)
    for order in ([], ["--seed", 1]):
        assert findings(path, kernel, grid, *order, code=0) == []


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "kind", "words"),
    [
        ("matmul_tma", r"mbarrier\.try_wait\S* (\w+), .*;", r"setp.eq.u32 \1, 0, 0;", "race", "mbarrier"),
        ("matmul_tma", r"(expect_tx.*), 16384;", r"\1, 16400;", "deadlock", "wrong transaction count"),
        ("matmul_tma", r"(expect_tx.*), 16384;", r"\1, 16368;", "deadlock", "wrong transaction count"),
        ("matmul_tma", r"wgmma\.wait_group\S* 0;", "", "race", "accumulator"),
        ("matmul_tma", r"fence\.proxy\.async\S*;", "", "race", "no proxy fence"),
        ("matmul_tcgen05_m64", r"@%p\d+ tcgen05\.dealloc.*;", "", "leak", "tensor memory"),
    ],
)
def test_a_planted_bug(name, pattern, replacement, kind, words, tmp_path):
    path, kernel, grid = case(name)
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count > 0
    shutil.copy(path.with_suffix(".json"), tmp_path)
    (tmp_path / path.name).write_text(text)
    found = findings(tmp_path / path.name, kernel, grid, code=1)
    assert any(each["kind"] == kind and words in str(each) for each in found), found
