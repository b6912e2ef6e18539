"""A slice of what scripts/check_corpus.py checks in full."""

import os
import subprocess
import sys
from collections import Counter

import pytest
from support import IS_SANITIZED, ROOT, long_only, report, shared_folder, tool, toolkit_library

too_slow_if_sanitized = pytest.mark.skipif(IS_SANITIZED, reason="it takes minutes under the sanitizers")


def check_corpus(*words):
    settings = {**os.environ, "CUOBJDUMP": tool("cuobjdump"), "KERNSPECT_SHARED": str(shared_folder())}
    subprocess.run([sys.executable, ROOT / "scripts" / "check_corpus.py", *words], env=settings, check=True)


@pytest.mark.parametrize(
    ("library", "arch"),
    [
        ("curand", "sm_100"),
        pytest.param("cublas", "sm_90", marks=long_only),
        pytest.param("nccl", "sm_80", marks=long_only),
    ],
)
def test_layouts_agree_with_cuobjdump(library, arch):
    check_corpus("layouts", toolkit_library(library), "--arch", arch)


def test_real_ptx_is_valid():
    check_corpus("validation", toolkit_library("curand"), toolkit_library("cublas"))


@long_only
@too_slow_if_sanitized
def test_nearly_all_pointers_get_a_direction():
    check_corpus("directions", toolkit_library("cublas"))


@too_slow_if_sanitized
def test_images_that_cuobjdump_misses_are_found():
    library = toolkit_library("cufft")
    listed = subprocess.check_output([tool("cuobjdump"), "-lelf", library], text=True).count("ELF file")
    cubins = Counter(
        image["section"] for image in report("list", library, "--images", "--kind", "cubin")["images"]
    )
    assert cubins[".nv_fatbin"] == listed
    assert (
        sum(image["section"] == ".ldata" for image in report("list", library, "--images")["images"]) > 20000
    )
