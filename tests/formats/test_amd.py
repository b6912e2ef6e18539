"""AMD's code objects and offload bundles."""

import struct
import sys
import zlib
from pathlib import Path

import pytest
from support import FIXTURES, ROOT, column, kernel, kernels, kernspect, report, tool
from support.hip import run, write

HIP = FIXTURES / "hip"
SOURCE = FIXTURES / "source" / "signatures.hip"
PLAIN = (HIP / "plain.hipfb").read_bytes()
ZSTD = (HIP / "zstd.hipfb").read_bytes()[24:]  # the stream, after a header of version 2


def clang(*words):
    run(tool("clang++-19"), "-x", "hip", "-nogpuinc", "-nogpulib", "-O2", *words)


def agrees_with_readelf(path):
    tool("llvm-readelf-19")
    return run(sys.executable, ROOT / "scripts" / "check_amd.py", path).stdout.startswith("5 kernels")


@pytest.mark.parametrize("version", [4, 5, 6])
@pytest.mark.parametrize("arch", ["gfx90a:xnack+", "gfx1100"])
def test_a_code_object_agrees_with_llvm(version, arch, tmp_path):
    flags = ["--cuda-device-only", "--no-gpu-bundle-output", f"-mcode-object-version={version}"]
    clang(*flags, f"--offload-arch={arch}", SOURCE, "-o", tmp_path / "k")
    assert agrees_with_readelf(tmp_path / "k")


def test_hidden_arguments_are_marked():
    hidden = column(kernel(HIP / "gfx90a.hsaco", "uses_hidden"), "hidden")
    assert hidden[0] is False
    assert set(hidden[1:]) == {True}
    assert column(kernel(HIP / "gfx90a.hsaco", "mixed"), "is_pointer") == [True, False, True, False]


def compressed(version, method):
    stream = [zlib.compress(PLAIN), ZSTD][method]
    total = {1: 20, 2: 24, 3: 32}[version] + len(stream)
    sizes = {1: ("<I", len(PLAIN)), 2: ("<II", total, len(PLAIN)), 3: ("<QQ", total, len(PLAIN))}[version]
    return b"CCOB" + struct.pack("<HH", version, method) + struct.pack(*sizes) + bytes(8) + stream


def signatures(path):
    return [(each["name"], each["target"], each["parameters"]) for each in kernels(path)]


@pytest.mark.parametrize("padding", [0, 4096])
@pytest.mark.parametrize("method", [0, 1], ids=["zlib", "zstd"])
def test_bundles_of_every_version_back_to_back(method, padding, tmp_path):
    bundles = [
        compressed(1, method),
        compressed(2, method),
        PLAIN,
        compressed(3, method),
        compressed(1, method),
    ]
    (tmp_path / "k").write_bytes(
        b"".join(each + bytes(-len(each) % padding if padding else 0) for each in bundles)
    )
    assert signatures(tmp_path / "k") == signatures(HIP / "plain.hipfb") * 5
    assert [image["fatbin"] for image in report("list", tmp_path / "k", "--images")["images"]] == sorted(
        [*range(5)] * 2
    )


def test_an_unknown_version_of_a_bundle_is_refused(tmp_path):
    (tmp_path / "k").write_bytes(b"CCOB\4" + compressed(3, 0)[5:])
    assert "version" in kernspect("list", tmp_path / "k", code=2).stderr


def test_extract_gives_what_clangs_bundler_gives(tmp_path):
    (image,) = report("extract", HIP / "zstd.hipfb", "--arch", "gfx1100", "-o", tmp_path)["images"]
    words = [
        "--type=o",
        "--unbundle",
        "--targets=hipv4-amdgcn-amd-amdhsa--gfx1100",
        f"--output={tmp_path / 'theirs'}",
    ]
    bundler = Path(tool("clang-offload-bundler-19")).resolve()  # so that it finds llvm-objcopy beside it
    run(bundler, *words, f"--input={HIP / 'zstd.hipfb'}")
    assert (tmp_path / image["path"]).read_bytes() == (tmp_path / "theirs").read_bytes()


def test_a_host_object(tmp_path):
    declarations = """struct dim3 { unsigned x, y, z; };
        extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);"""
    source = write(tmp_path / "k.hip", declarations + "__attribute__((global)) void k(char c, double* x) {}")
    clang(
        "--offload-arch=gfx90a",
        "--offload-arch=gfx1100",
        "--offload-compress",
        "-c",
        source,
        "-o",
        tmp_path / "k.o",
    )
    assert [column(each, "offset")[:2] for each in kernels(tmp_path / "k.o")] == [[0, 8]] * 2
    assert report("list", tmp_path / "k.o", "--images")["images"][0]["section"] == ".hip_fatbin"


@pytest.mark.parametrize(
    ("gpu", "code"),
    [("gfx90a:xnack-", 0), ("gfx90a:xnack+", 1), ("gfx1100", 0), ("gfx1030", 1), ("sm_80", 1)],
)
def test_compat_minds_the_features(gpu, code):
    assert report("compat", HIP / "zstd.hipfb", "--gpu", gpu, code=code)["gpus"][0]["compatible"] == (
        code == 0
    )


def test_a_generic_target_serves_the_processors_that_llvm_lists(tmp_path):
    clang(
        "--offload-arch=gfx11-generic",
        "-mcode-object-version=6",
        "--cuda-device-only",
        SOURCE,
        "-o",
        tmp_path / "k.o",
    )
    answers = report("compat", tmp_path / "k.o", "--gpu", "gfx1100,gfx1154,gfx1170,gfx1200", code=1)["gpus"]
    assert [each["compatible"] for each in answers] == [True, True, False, False]
