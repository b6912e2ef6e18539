"""A packager's questions about a wheel, which are answered file by file."""

import json
import zipfile

import pytest
from seeds import tar_of, zip_of
from support import CASES, EXAMPLES, FIXTURES, HEADER, column, kernel, kernspect, nvcc, report

AMPERE = (FIXTURES / "layouts.sm_80.cubin").read_bytes()
HOPPER = (FIXTURES / "layouts.sm_90.cubin").read_bytes()
AMD = (FIXTURES / "hip" / "gfx90a.hsaco").read_bytes()
ADD = (EXAMPLES / "vector_add.ptx").read_bytes()
SIDECAR = (EXAMPLES / "vector_add.json").read_bytes()
KERNEL = "__global__ void k(int* p) { *p = 1; }"


def wheel(folder, files, name="p.whl"):
    (folder / name).write_bytes(zip_of(files))
    return folder / name


def answers(path, *words, code=0):
    (gpu,) = report("compat", path, *words, code=code)["gpus"]
    return {each["file"]: each["support"] for each in gpu["files"]}, gpu["left_out"]


def only_group(path, *words):
    (group,) = report("compat", path, *words, code=None)["gpus"][0]["groups"]
    return group


def test_each_file_has_its_answer_and_other_makers_are_left_out(tmp_path):
    path = wheel(tmp_path, {"p/cuda11.so": AMPERE, "p/cuda12.so": HOPPER, "p/rocm.so": AMD})
    both = {"p/cuda11.so": "none", "p/cuda12.so": "native"}
    assert answers(path, "--gpu", "H100", code=1) == (both, ["p/rocm.so"])
    assert answers(path, "--gpu", "H100", "--file", "*cuda12*") == ({"p/cuda12.so": "native"}, [])
    assert answers(path, "--gpu", "MI250X") == ({"p/rocm.so": "native"}, list(both))
    assert "p/cuda11.so" in kernspect("compat", path, "--gpu", "H100", "--file", "cuda10*", code=2).stderr


def test_the_answers_for_many_files_fit_one_screen(tmp_path):
    old = wheel(tmp_path, {f"p/lib{index}.so": AMPERE for index in range(100)}, "old.whl")
    new = wheel(tmp_path, {f"p/lib{index}.so": HOPPER for index in range(100)}, "new.whl")
    for words in (["compat", old], ["compat", old, "--gpu", "H100"], ["diff", old, new], ["size", old]):
        assert 5 < len(kernspect(*words, code=None).stdout.splitlines()) <= 50
    assert "p/lib99.so" in kernspect("compat", old, "--all").stdout


def test_the_driver_links_rdc_code_again_from_ptx(tmp_path):
    flags = ["-rdc=true", "-shared", "-Xcompiler=-fPIC"]
    with_ptx = nvcc(tmp_path, KERNEL, *flags, "-arch=sm_80", name="with.so")
    without = nvcc(tmp_path, KERNEL, *flags, "-gencode=arch=compute_80,code=sm_80", name="without.so")
    assert report("compat", with_ptx, "--gpu", "H100")["gpus"][0]["kernels"]["jit"] == 1
    assert report("compat", without, "--gpu", "H100", code=1)["gpus"][0]["kernels"]["none"] == 1
    causes = {each["cause"]: each["flag"] for each in report("size", with_ptx)["causes"]}
    assert causes["rdc_copies"] == "-rdc=true"


def test_a_library_needs_a_driver_for_its_runtime(tmp_path):
    path = nvcc(tmp_path, KERNEL, "-shared", "-Xcompiler=-fPIC", "-cudart=shared", "-arch=sm_80", name="k.so")
    assert "libcudart.so.13" in only_group(path, "--gpu", "A100", "--driver", "12.4")["reason"]
    assert only_group(path, "--gpu", "A100", "--driver", "13.0")["support"] == "native"


# The limits are those of the CUDA programming guide: 163 KiB on an A100, and 99 KiB on sm_89.
def test_a_sidecars_dynamic_shared_memory_must_fit(tmp_path):
    sidecar = json.dumps({"name": "vector_add", "shared_memory_dynamic": 128 << 10}).encode()
    path = wheel(tmp_path, {"k.ptx": ADD, "k.json": sidecar})
    assert only_group(path, "--gpu", "A100")["support"] == "jit"
    assert (
        "131072 bytes of shared memory, but sm_89 allows 101376"
        in only_group(path, "--gpu", "4090")["reason"]
    )


@pytest.mark.parametrize(
    ("path", "gpu", "advice"),
    [
        (FIXTURES / "hip" / "gfx90a.hsaco", "MI300X", "add --offload-arch=gfx942"),
        (FIXTURES / "hip" / "gfx90a.hsaco", "H100", "use a build for NVIDIA's GPUs"),
        (CASES / "triton" / "softmax.ptx", "T4", "compile it with Triton for sm_75"),
        (FIXTURES / "saxpy.o", "V100", "CUDA 13 no longer compiles for sm_70, so build it with CUDA 12"),
        (FIXTURES / "saxpy.o", "T4", "add -gencode arch=compute_75,code=sm_75"),
    ],
)
def test_advice_is_for_the_compiler_that_made_the_file(path, gpu, advice):
    assert only_group(path, "--gpu", gpu)["fix"] == advice


def changes(old, new, code):
    return [(each["file"], each["change"]) for each in report("diff", old, new, code=code)["changes"]]


def test_a_diff_leads_with_files_and_architectures(tmp_path):
    pascal = HEADER.replace("sm_80", "sm_60") + "".join(f".entry k{i}() {{ ret; }}" for i in range(40))
    volta = pascal.replace("sm_60", "sm_70")
    old = wheel(tmp_path, {"p/_C.cpython-311.so": pascal.encode(), "p/gone": ADD, "p/same": AMD}, "old")
    new = wheel(tmp_path, {"p/_C.abi3.so": volta.encode(), "p/same": AMD}, "new")
    lines = kernspect("diff", old, new, code=1).stdout.splitlines()
    assert "no longer runs on Pascal (sm_60, sm_61, sm_62)" in lines[1]
    assert len(lines) < 12
    files = {each["old"]: each["status"] for each in report("diff", old, new, code=1)["files"]}
    assert files == {"p/_C.cpython-311.so": "changed", "p/gone": "removed", "p/same": "same"}


def test_a_change_in_one_file_is_not_hidden_by_its_twin(tmp_path):
    old = wheel(tmp_path, {"a": AMPERE, "b": HOPPER}, "old")
    new = wheel(tmp_path, {"a": HOPPER, "b": AMPERE}, "new")
    assert {("a", "architecture_removed"), ("b", "architecture_removed")} <= set(changes(old, new, 1))


def test_a_kernel_that_moved_to_another_file_breaks_nothing(tmp_path):
    def module(*names):
        return (HEADER + "".join(f".entry {name}() {{ ret; }}" for name in names)).encode()

    old = wheel(tmp_path, {"a": module("j", "k"), "b": module("m")}, "old")
    new = wheel(tmp_path, {"a": module("j"), "b": module("k", "m")}, "new")
    assert changes(old, new, 0) == [("b", "kernel_moved")]


def test_a_new_hash_of_an_anonymous_namespace_is_no_break(tmp_path):
    source = f"namespace {{ {KERNEL} }} void use() {{ k<<<1, 1>>>(nullptr); }}"
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        nvcc(tmp_path / name, source.replace("use", name + "_use"), "-ptx")
    old, new = tmp_path / "old" / "k.ptx", tmp_path / "new" / "k.ptx"
    assert kernel(old)["name"] != kernel(new)["name"]
    assert not report("diff", old, new)["breaking"]


@pytest.mark.parametrize(
    "edit",
    [
        {"grid": "ceil(n / 128)"},
        {"block": 128},
        {"max_threads": 256},
        {"parameters": [{}, {}, {}, {"name": "n", "multiple_of": 16}]},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_a_changed_rule_in_a_sidecar_is_a_break(edit, tmp_path):
    rules = {
        "name": "vector_add",
        "block": 256,
        "grid": "ceil(n / 256)",
        "parameters": [{}, {}, {}, {"name": "n"}],
    }
    old = wheel(tmp_path, {"k.ptx": ADD, "k.json": json.dumps(rules).encode()}, "old")
    new = wheel(tmp_path, {"k.ptx": ADD, "k.json": json.dumps(rules | edit).encode()}, "new")
    assert report("diff", old, new, code=1)["breaking"]
    (tmp_path / "saved").write_text(kernspect("inspect", old, "--json").stdout)
    assert (changes(tmp_path / "saved", old, 0), len(changes(tmp_path / "saved", new, 1))) == ([], 1)


def test_what_an_architecture_saves_in_the_download_is_what_zip_saves(tmp_path):
    source = (FIXTURES / "source" / "race.cu").read_text()
    sizes = []
    for numbers in ((80,), (80, 90)):
        flags = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]
        path = wheel(tmp_path, {"k": nvcc(tmp_path, source, "-fatbin", *flags).read_bytes()})
        sizes.append(path.stat().st_size)
    found = report("size", path)
    (hopper,) = (row for row in found["by_architecture"] if row["name"] == "sm_90")
    assert found["download_size"] == sizes[1]
    assert hopper["download_savings"] == pytest.approx(sizes[1] - sizes[0], rel=0.1)
    assert [(each["cause"], each["stored_size"]) for each in found["causes"]] == [
        ("uncompressed", found["stored_size"])
    ]
    (outside,) = (row for row in found["by_kernel"] if row["name"] == "(outside kernels)")
    assert sum(row["size"] for row in found["outside_kernels"]) == outside["size"]


def test_sidecars_travel_with_their_kernels(tmp_path):
    files = {"p/add.json": SIDECAR, "p/add.ptx": ADD, "p/other.json": b"not JSON", "q/add.json": b"{"}
    zipfile.ZipFile(wheel(tmp_path, files)).extractall(tmp_path / "folder")
    (tmp_path / "p.tar").write_bytes(tar_of(files))
    for path in ("p.whl", "folder", "p.tar", wheel(tmp_path, {"in.zip": zip_of(files)}, "outer.zip")):
        assert column(kernel(tmp_path / path), "name") == column(kernel(EXAMPLES / "vector_add.ptx"), "name")
    assert column(kernel(tmp_path / "p.whl", "--no-sidecar"), "name") != column(
        kernel(tmp_path / "p.whl"), "name"
    )
    with (tmp_path / "p.whl").open("rb") as piped:
        outcome = report("run", "-", "vector_add", "A=f32[600]", "B=f32[600]", "--device", "cpu", stdin=piped)
    assert outcome["grid"] == [3, 1, 1]


def test_a_bad_sidecar_in_a_wheel_is_named(tmp_path):
    path = wheel(tmp_path, {"p/add.ptx": ADD, "p/add.kernspect.json": b'{"name": '})
    assert "p.whl/p/add.kernspect.json:1:" in kernspect("inspect", path, code=2).stderr
