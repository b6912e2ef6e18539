"""Each rule for which image runs, on what nvcc really makes."""

import zipfile

import pytest
from support import CASES, EXAMPLES, FIXTURES, kernspect, nvcc, report

SOURCE = (EXAMPLES / "saxpy.cu").read_text()

# What is built, and then how each GPU fares: natively from which target, by JIT, not at all, or doubtfully.
RULES = [
    (["sm_80"], {"75": "none", "80": "sm_80", "86": "sm_80", "87": "unknown", "89": "sm_80", "90": "none"}),
    (["sm_86"], {"80": "none", "86": "sm_86", "89": "sm_86"}),
    (["compute_80"], {"75": "none", "80": "jit", "87": "jit", "120": "jit", "130": "jit"}),
    (["sm_80", "sm_86", "compute_80"], {"80": "sm_80", "87": "jit", "89": "sm_86", "90": "jit"}),
    (["sm_90a"], {"89": "none", "90": "sm_90a", "100": "none"}),
    (["compute_90a"], {"90": "jit", "100": "none"}),
    (["sm_100a"], {"100": "sm_100a", "103": "none"}),
    (["sm_100f"], {"100": "sm_100f", "103": "sm_100f", "110": "none", "120": "none"}),
    (["compute_100f"], {"103": "jit", "110": "none", "120": "none"}),
    (["sm_103f"], {"100": "none", "103": "sm_103f"}),
    (["compute_120f"], {"120": "jit", "121": "jit"}),
    (["sm_90", "sm_90a"], {"90": "sm_90a"}),
]


def answer(path, *words):
    result = kernspect("compat", path, "--json", *words, code=None)
    (gpu,) = report("compat", path, *words, code=result.returncode)["gpus"]
    assert (result.returncode == 1) == (gpu["compatible"] is False)
    return gpu


@pytest.mark.parametrize(("codes", "wanted"), RULES, ids="+".join)
def test_which_image_runs(codes, wanted, tmp_path):
    flags = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes]
    path = nvcc(tmp_path, SOURCE, "-fatbin", *flags, name="k.fatbin")
    for gpu, outcome in wanted.items():
        (group,) = answer(path, "--gpu", gpu)["groups"]
        assert (
            group["reason"].split()[2] if group["support"] == "native" else group["support"]
        ) == outcome, gpu


@pytest.mark.parametrize(
    ("version", "too_old", "driver"),
    [
        ("7.1", "11.0", "11.1"),
        ("7.8", "11.7", "11.8"),
        ("8.0", "11.8", "12.0"),
        ("8.5", "12.4", "12.5"),
        ("8.6", "12.6", "12.7"),
        ("8.7", "12.7", "12.8"),
        ("8.8", "12.8", "12.9"),
        ("9.0", "12.9", "13.0"),
        ("9.1", "13.0", "13.1"),
        ("9.4", "13.3", "13.4"),
    ],
)
def test_ptx_needs_a_driver_as_new_as_itself(version, too_old, driver, tmp_path):
    path = tmp_path / "k.ptx"
    path.write_text((EXAMPLES / "saxpy.ptx").read_text().replace(".version 9.0", f".version {version}"))
    assert answer(path, "--gpu", "A100", "--driver", driver)["compatible"]
    assert (
        f"a driver for CUDA {driver} or newer"
        in answer(path, "--gpu", "A100", "--driver", too_old)["groups"][0]["fix"]
    )


@pytest.fixture
def wheel(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(FIXTURES / "saxpy.o", "p/saxpy.o")
        archive.write(FIXTURES / "clusters.sm_90a.cubin", "p/hopper")
        archive.write("/bin/sh", "p/host")
        archive.writestr("p/__init__.py", "print('.version')")
        archive.extractall(tmp_path / "folder")
    (tmp_path / "folder" / "link.o").symlink_to("p/saxpy.o")
    return tmp_path / "p.whl"


def test_coverage_is_by_fatbin_in_a_wheel_or_a_folder(wheel):
    for path in (wheel, wheel.parent / "folder"):
        assert sorted(each["name"] for each in report("list", path)["kernels"]) == [
            "paired",
            "saxpy",
            "saxpy",
            "saxpy",
        ]
        assert answer(path, "--gpu", "sm_120")["kernels"] == {"native": 0, "jit": 1, "none": 1, "unknown": 0}
        assert answer(path, "sax*", "--gpu", "sm_120")["compatible"]
    text = kernspect("compat", wheel, "--gpu", "NVIDIA GeForce RTX 4070 Ti,9.0", code=1).stdout
    for part in (
        "sm_89: 1 kernel has no image",
        "- paired",
        "add -gencode arch=compute_89,code=sm_89",
        "sm_90: every kernel has an image",
    ):
        assert part in text


def test_a_damaged_wheel_is_an_error(wheel):
    wheel.write_bytes(wheel.read_bytes()[:-100])
    assert "damaged or cut short" in kernspect("list", wheel, code=2).stderr


def test_with_no_gpu_it_prints_the_matrix():
    rows = {
        line.split()[0]: line.split()[1:4]
        for line in kernspect("compat", FIXTURES / "saxpy.o").stdout.splitlines()
    }
    assert (rows["sm_75"], rows["sm_86"], rows["sm_121"]) == (
        ["0", "0", "1"],
        ["1", "0", "0"],
        ["0", "1", "0"],
    )


def test_other_names_for_a_gpu():
    assert not answer(FIXTURES / "saxpy.o", "--gpu", "gfx90a:sramecc+:xnack-")["compatible"]
    assert answer(FIXTURES / "linked.so", "--gpu", "h100-sxm5-80gb")["fatbins"]["native"] == 1
    assert (
        "did you mean 'RTX 4090'"
        in kernspect("compat", FIXTURES / "saxpy.o", "--gpu", "RTX 4099", code=2).stderr
    )


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        ("NVIDIA RTX 6000 Ada Generation", "sm_89"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "sm_89"),
        ("NVIDIA GeForce RTX 5070 Ti Laptop GPU", "sm_120"),
        ("AMD Instinct MI300X", "gfx942"),
        ("Radeon RX 7900 XTX", "gfx1100"),
    ],
)
def test_a_name_may_be_pasted_from_the_driver(name, gpu):
    assert answer(FIXTURES / "saxpy.o", "--gpu", name)["gpu"] == gpu


# ptxas 13.0 and 13.5 compile the first two, and refuse the others.
@pytest.mark.parametrize(
    ("name", "gpu", "support", "reason"),
    [
        ("mismatches/family", "sm_107", "jit", "CUDA 13.4 or newer"),
        ("mismatches/renamed", "Thor", "jit", "sm_101a"),
        ("mismatches/large_shared", "A100", "none", "65536 bytes of shared memory"),
        ("mismatches/large_constant", "A100", "none", "70000 bytes"),
        ("mismatches/short_addresses", "A100", "none", "32-bit addresses"),
        ("mismatches/two_targets", "A100", "none", "only sm_90 ptx"),
        ("mismatches/wrong_target", "H100", "none", "needs sm_90a"),
        ("wrong-answers/wrong_target", "A100", "none", "needs sm_70"),
        ("wrong-answers/wrong_modifiers", "A100", "none", "does not take the type .f16"),
        ("wrong-answers/unlinked", "A100", "unknown", "'__nv_cbrtf'"),
    ],
)
def test_ptx_counts_only_if_a_driver_would_compile_it(name, gpu, support, reason):
    (group,) = answer(CASES / f"{name}.ptx", "--gpu", gpu)["groups"]
    assert (group["support"], reason in group["reason"]) == (support, True), group


@pytest.mark.parametrize(("name", "enough"), [("zstd.fatbin", "12.4"), ("scale.cubin", "13.0")])
def test_an_old_driver_loads_neither_zstd_nor_a_newer_toolkits_cubin(name, enough, produced):
    assert answer(produced / name, "--gpu", "A100", "--driver", "12.2")["compatible"] is False
    assert answer(produced / name, "--gpu", "A100", "--driver", enough)["compatible"]
