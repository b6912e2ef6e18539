"""GPU code within host files and packages is read, or else named."""

import bz2
import gzip
import lzma
import subprocess

import pytest
from seeds import SMALL_PTX, archive_member, coff_object, offload_binary, tar_of, zip_of
from support import CASES, EXAMPLES, FIXTURES, kernspect, report, tool
from support.hip import run

CUBIN = (FIXTURES / "layouts.sm_80.cubin").read_bytes()
FATBIN = (FIXTURES / "saxpy.zstd.fatbin").read_bytes()
SAXPY = (EXAMPLES / "saxpy.ptx").read_bytes()


def names(path):
    return sorted({each["name"] for each in report("list", path)["kernels"]})


def written(folder, content, name="input"):
    (folder / name).write_bytes(content)
    return folder / name


def among_data(folder, content):
    written(folder, b"before\0" + content + b"after", "blob")
    (folder / "a.s").write_text('.section .rodata\n.incbin "blob"\n')
    subprocess.run(
        [tool("c++"), "-shared", "a.s", "-o", "a.so", "-Wl,-z,noexecstack"], cwd=folder, check=True
    )
    return folder / "a.so"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("scale.dll", ["scale"]),
        ("scale.obj", ["scale"]),
        ("windows.whl", ["ramp", "scale"]),
        ("nested.zip", ["ramp", "scale"]),
        ("with_cubin.so", ["ramp", "scale"]),
        ("ptx_string.so", ["ramp"]),
        ("hip_stripped.so", ["ramp"]),
    ],
)
def test_every_kernel_is_found(name, wanted, produced):
    assert names(produced / name) == wanted


@pytest.mark.parametrize("name", ["windows.whl", "nested.zip", "with_cubin.so", "with_openmp.a"])
def test_a_kernel_for_sm_80_alone_has_no_image_on_hopper(name, produced):
    (gpu,) = report("compat", produced / name, "--gpu", "H100", code=1)["gpus"]
    assert gpu["kernels"] == {"native": 0, "jit": 1, "none": 1, "unknown": 0}


def test_windows_programs_and_libraries(produced, tmp_path):
    start = written(tmp_path, b".globl start\nstart: ret\n", "start.s")
    run(tool("clang-19"), "--target=x86_64-pc-windows-msvc", "-c", start, "-o", tmp_path / "start.obj")
    objects = [tmp_path / "start.obj", produced / "scale.obj"]
    run(tool("lld-link-19"), "/entry:start", "/subsystem:console", f"/out:{tmp_path}/a.exe", *objects)
    run(tool("llvm-lib-19"), f"/out:{tmp_path}/a.lib", *objects)
    assert names(tmp_path / "a.exe") == names(tmp_path / "a.lib") == ["scale"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--offload-new-driver", "-fgpu-rdc"],
        ["--offload-device-only", "-emit-llvm", "--gpu-bundle-output", "--offload-compress"],
    ],
)
def test_bitcode_is_named_with_its_target(flags, tmp_path):
    hip = ["-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a"]
    run(tool("clang++-19"), *hip, *flags, "-c", CASES / "mismatches" / "bare.hip", "-o", tmp_path / "k")
    assert [each["target"] for each in report("list", tmp_path / "k", "--images")["images"]] == ["gfx90a"]
    assert "gfx90a" in kernspect("list", tmp_path / "k", code=2).stderr
    assert report("compat", tmp_path / "k", "--gpu", "MI250X", code=2)["gpus"][0]["compatible"] is None


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(FATBIN),
        bz2.compress(FATBIN),
        lzma.compress(tar_of({"lib/k": FATBIN, "README": b"hello"})),
        zip_of({"inner.tar.gz": gzip.compress(tar_of({"k.zip": zip_of({"k": FATBIN})}))}),
        b"!<arch>\n" + archive_member("k.zip/", zip_of({"k.obj": coff_object(".nv_fatb", FATBIN)})),
        offload_binary("nvptx64-nvidia-cuda", "sm_75", SAXPY),
    ],
    ids=["gzip", "bzip2", "tar.xz", "zip in tar in zip", "zip in archive", "offload binary"],
)
def test_containers_may_hold_each_other(content, tmp_path):
    assert names(written(tmp_path, content)) == ["saxpy"]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        (CUBIN, 7),
        (SAXPY + b"\0", 1),
        (SAXPY + b"called `Result::unwrap()` on an `Err` value", 1),
        (SAXPY + SMALL_PTX + b"\0", 2),
        ((FIXTURES / "hip" / "gfx90a.hsaco").read_bytes(), 5),
        ((FIXTURES / "hip" / "zstd.hipfb").read_bytes(), 5),
    ],
    ids=["cubin", "string of C", "string of Rust", "two strings", "code object", "bundle"],
)
def test_code_is_found_among_other_data(content, count, tmp_path):
    path = among_data(tmp_path, content)
    assert (len(names(path)), report("list", path)["warnings"]) == (count, [])


def test_what_only_looks_like_gpu_code_is_passed_over(tmp_path):
    decoys = b"\x7fELF\0CCOB\0__CLANG_OFFLOAD_BUNDLE__\0.version %d.%d\0.version 8.0\n.target sm_80\n\0"
    members = {
        "k": FATBIN,
        "tool.so": among_data(tmp_path, decoys).read_bytes(),
        "docs.zip": zip_of({"a": b""}),
    }
    members["empty.obj"] = coff_object(".text", b"\xc3")
    result = kernspect("compat", written(tmp_path, zip_of(members)), "--gpu", "H100")
    assert (result.stderr, result.stdout.splitlines()[0]) == ("", "sm_90: every kernel has an image")


@pytest.mark.parametrize(
    "unread",
    [
        zip_of({"k": CUBIN})[:-30],
        gzip.compress(CUBIN)[:-600],
        b"!<thin>\n",
        b"BC\xc0\xde nvptx64-nvidia-cuda",
        coff_object(".rdata", SMALL_PTX.replace(b"ret;", b"ret; } %s {") + b"\0"),
        offload_binary("nvptx64-nvidia-cuda", "sm_80", b"BC\xc0\xde"),
    ],
    ids=["damaged zip", "damaged gzip", "thin archive", "bitcode", "template", "offloaded bitcode"],
)
def test_unread_code_is_named_and_makes_the_answer_unknown(unread, tmp_path):
    path = written(tmp_path, zip_of({"good": FATBIN, "lib/unread": unread}))
    assert "lib/unread" in kernspect("list", path, code=None).stderr
    (gpu,) = report("compat", path, "--gpu", "H100", code=None)["gpus"]
    assert gpu["compatible"] is None
    assert [each["support"] for each in gpu["files"]] == ["native", "unknown"]
    assert "every kernel" not in kernspect("compat", path, "--gpu", "H100", code=None).stdout
    assert report("compat", path, "--gpu", "H100", "--file", "good")["gpus"][0]["compatible"]


def test_code_for_intel_is_another_makers(tmp_path):
    path = written(tmp_path, zip_of({"cuda": FATBIN, "xpu": offload_binary("spirv64-intel", "", b"\3\2#\7")}))
    (gpu,) = report("compat", path, "--gpu", "H100")["gpus"]
    assert (gpu["compatible"], gpu["left_out"]) == (True, ["xpu"])
    assert "xpu: warning: the kernels of 1 image cannot be read: spirv" in kernspect("list", path).stderr
