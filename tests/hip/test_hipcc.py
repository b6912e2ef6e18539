"""kernspect-hipcc as a compiler: its flags, its refusals, and its place in a build."""

import shutil

import pytest
from support import BUILD, CASES, EXAMPLES, kernel, kernels, tool
from support.hip import PROGRAMS, hipcc, require_hipcc, run, write

SCALED = "2.5 5 7.5 10\n"


def test_the_usual_flags_with_awkward_paths(tmp_path):
    folder = tmp_path / 'a "b", $c; é'
    (folder / "my headers").mkdir(parents=True)
    write(folder / "my headers" / "value.h", "#define VALUE (BASE + 2)\n")
    write(folder / "plain.c", "int from_c(void) { return 100; }\n")
    write(
        folder / "my app.hip",
        """#include "value.h"
        extern "C" int from_c();
        __global__ void k(auto n) { printf("%d\\n", n + VALUE); }
        int main() { k<<<1, 1>>>(from_c()); return hipDeviceSynchronize(); }""",
    )
    flags = ["-I", "my headers", "-DBASE=40", "-O1", "-g", "-std=c++20", "-Wall", "-Werror", "-MD", "-v"]
    shown = hipcc(*flags, "-c", "my app.hip", cwd=folder, env={"TMPDIR": str(folder)}).stderr
    assert "clang++-19" in shown
    assert sorted(path.name for path in folder.iterdir()) == [
        "my app.d",
        "my app.hip",
        "my app.o",
        "my headers",
        "plain.c",
    ]
    assert (folder / "my app.d").read_text().startswith("my\\ app.o: ")
    assert "my\\ headers/value.h" in (folder / "my app.d").read_text()
    hipcc("-c", "plain.c", cwd=folder)
    run(tool("ar"), "rc", "libplain.a", "plain.o", cwd=folder)
    hipcc("my app.o", "-L", folder, "-lplain", "-o", "my app", cwd=folder)
    assert run(folder / "my app").stdout == "142\n"


def test_device_only_writes_what_inspect_reads(tmp_path):
    hipcc("--device-only", EXAMPLES / "hip" / "kernels.hip", cwd=tmp_path)
    (span,) = kernel(tmp_path / "kernels.elf")["parameters"]
    assert [(each["name"], each["offset"]) for each in span["fields"]] == [
        ("data", 0),
        ("count", 4),
        ("factor", 8),
    ]
    assert [each["offset"] for each in span["host"]["fields"]] == [0, 8, 16]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no file to compile"),
        (["absent.hip"], "no such file"),
        (["--arch", "gfx90a", "k.hip"], "--arch takes rv32, rv64"),
        (["--metdata", "k.hip"], "did you mean '--metadata'"),
        (["-flto", "k.hip"], "not supported"),
        (["--link-with"], "--link-with needs a command"),
        (["k.hip", "-o", "k.hip"], "would overwrite the input"),
    ],
)
def test_bad_usage(words, message, tmp_path):
    write(tmp_path / "k.hip", "")
    assert message in hipcc(*words, cwd=tmp_path, code=2).stderr


def test_a_missing_tool_is_named_with_its_package(tmp_path):
    source = write(tmp_path / "k.hip", "__global__ void k() {}")
    settings = {"cwd": tmp_path, "env": {"PATH": str(tmp_path)}, "code": 2}
    assert "install the package clang-19" in hipcc("-c", source, **settings).stderr
    (tmp_path / "clang++-19").symlink_to(tool("clang++-19"))
    assert "install the package llvm-19" in hipcc("-c", source, **settings).stderr
    (tmp_path / "opt-19").symlink_to(tool("opt-19"))
    assert "install the package lld-19" in hipcc("-c", source, **settings).stderr
    assert not (tmp_path / "k.o").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("void f() { k<long><<<1, 1>>>(1); k<int64_t><<<1, 1>>>(2); }", "is ambiguous"),
        (
            "#ifndef __HIP_DEVICE_COMPILE__\nvoid f() { k<<<1, 1>>>('c'); }\n#endif",
            "no counterpart on the device",
        ),
        ("union U { long n; char c; }; __managed__ U u;", "'u' cannot be __managed__: 'u' is a union"),
        ("__managed__ long* p;", "'p' cannot be __managed__: 'p' points to long"),
        ("__device__ int f(); __global__ void g(int* p) { *p = f(); }", "compile each file with -fgpu-rdc"),
    ],
    ids=["ambiguous", "hidden", "managed union", "managed buffer", "undefined"],
)
def test_what_would_go_wrong_does_not_compile(body, message, tmp_path):
    source = write(
        tmp_path / "k.hip", f"#include <cstdint>\ntemplate <class T> __global__ void k(T) {{}}\n{body}\n"
    )
    assert message in hipcc("-c", source, cwd=tmp_path, code=1).stderr
    assert not (tmp_path / "k.o").exists()


def test_an_instance_that_two_files_spell_differently_is_refused_at_its_launch(tmp_path):
    shared = "#include <cstdint>\ntemplate <class T> __global__ void k(T) {}\n"
    write(tmp_path / "a.hip", shared + "int main() { k<long><<<1, 1>>>(1); return !!hipGetLastError(); }")
    write(tmp_path / "b.hip", shared + "void f() { k<int64_t><<<1, 1>>>(1); }")
    hipcc("a.hip", "b.hip", cwd=tmp_path)
    assert "this kernel is ambiguous" in run(tmp_path / "a.out", code=1).stderr


def test_a_library_that_is_opened_again_has_fresh_variables(tmp_path):
    library = """__device__ int calls = 10; __managed__ int seen = 100;
        __global__ void k() { seen += ++calls; }
        extern "C" int call() { k<<<1, 1>>>(); return seen; }"""
    hipcc("-fgpu-rdc", "-fPIC", "-shared", write(tmp_path / "k.hip", library), "-o", "libk.so", cwd=tmp_path)
    opener = """#include <dlfcn.h>
        #include <stdio.h>
        int main() {
          for (int i = 0; i < 2; ++i) {
            void* library = dlopen("./libk.so", RTLD_NOW);
            printf("%d ", ((int (*)(void))dlsym(library, "call"))());
            dlclose(library);
          }
        }"""
    run(tool("cc"), write(tmp_path / "main.c", opener), cwd=tmp_path)
    assert run(tmp_path / "a.out", cwd=tmp_path).stdout == "111 111 "


def test_kernels_in_a_shared_library(tmp_path):
    hipcc("-O0", "-fPIC", "-shared", EXAMPLES / "hip" / "kernels.hip", "-o", tmp_path / "libk.so")
    hipcc(EXAMPLES / "hip" / "scale.hip", tmp_path / "libk.so", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == SCALED


@pytest.mark.parametrize(
    ("parameter", "path", "element"),
    [
        ("long* values", "values", "long"),
        ("Rows rows", "rows.starts", "const size_t"),
        ("Row* rows", "rows", "Row"),
        ("float** lists", "lists", "float *"),
    ],
)
def test_a_buffer_with_two_layouts_does_not_compile(parameter, path, element, tmp_path):
    types = "struct Row { long n; }; struct Rows { const size_t* starts; };"
    source = write(tmp_path / "k.hip", f"{types}\n__global__ void k({parameter}, long long* fine) {{}}\n")
    error = hipcc("--arch", "rv32", "-c", source, cwd=tmp_path, code=1).stderr
    assert "k.hip:2:" in error
    assert (
        f"'{path}' points to {element}, whose layout differs "
        "between the host (8 bytes) and the device (4 bytes)" in error
    )
    assert "--arch rv64" in error
    assert "'fine'" not in error
    assert not (tmp_path / "k.o").exists()
    assert hipcc("--arch", "rv64", "-c", source, cwd=tmp_path).stderr == ""


def test_the_host_cannot_hand_such_a_buffer_over_through_a_variable(tmp_path):
    body = "void* p; hipMalloc(&p, 64); return hipMemcpyToSymbol(values, &p, sizeof p) != hipSuccess;"
    hipcc(write(tmp_path / "k.hip", f"__device__ long* values;\nint main() {{ {body} }}"), cwd=tmp_path)
    assert "'values' points to long, whose layout differs" in run(tmp_path / "a.out", code=1).stderr


def test_copies_keep_to_the_whole_blocks_of_an_fpga_driver(tmp_path):
    run(
        tool("cc"),
        "-shared",
        "-fPIC",
        CASES / "mismatches" / "strict_vortex.c",
        "-o",
        tmp_path / "libvortex.so",
    )
    hipcc(PROGRAMS / "short_copies.hip", cwd=tmp_path)
    result = run(tmp_path / "a.out", env={"VORTEX_DRIVER": "opae", "LD_LIBRARY_PATH": str(tmp_path)})
    assert result.stdout == "0 copies were wrong\n"
    assert "driver: start" in result.stderr
    assert "past a multiple of 64" not in result.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    require_hipcc()
    folder = tmp_path_factory.mktemp("prefix")
    run(tool("cmake"), "--install", BUILD, "--prefix", folder)
    return folder


def check_example(source, built, build):
    """Both programs run, and follow a change to their header."""
    build()
    assert run(built / "scale").stdout == run(built / "by_handle").stdout == SCALED
    header = source / "kernels.h"
    header.write_text(header.read_text().replace("float factor", "double factor"))
    build()
    assert run(built / "scale").stdout == run(built / "by_handle").stdout == SCALED
    for program in ("scale", "by_handle"):
        assert (built / program).stat().st_mtime > header.stat().st_mtime


def test_the_cmake_example(prefix, tmp_path):
    source, built = shutil.copytree(EXAMPLES / "hip", tmp_path / "my source"), tmp_path / "my build"
    run("cmake", "-S", source, "-B", built, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    check_example(source, built, lambda: run("cmake", "--build", built))


def test_the_makefile_example(prefix, tmp_path):
    source = shutil.copytree(EXAMPLES / "hip", tmp_path / "source")
    settings = [
        f"PREFIX={prefix}",
        f"HIPCC={prefix}/bin/kernspect-hipcc",
        f"KERNSPECT={prefix}/bin/kernspect",
    ]
    check_example(source, source, lambda: run(tool("make"), "-j2", "-C", source, *settings))


@pytest.fixture
def spread(tmp_path):
    """A program whose device code is spread over files."""
    return shutil.copytree(PROGRAMS, tmp_path / "my programs") / "rdc"


def test_device_code_is_linked_across_files_by_cmake(prefix, spread, tmp_path):
    built = tmp_path / "my build"
    run("cmake", "-S", spread, "-B", built, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", built)
    assert run(built / "program").stdout == "ok 8\n"
    run(built / "plain")


def test_device_code_is_linked_across_files_by_make(prefix, spread):
    settings = [f"PREFIX={prefix}", f"HIPCC={prefix}/bin/kernspect-hipcc"]
    run(tool("make"), "-j2", "-C", spread, *settings, "program")
    assert run(spread / "program").stdout == "ok 8\n"
    assert len(kernels(spread / "program", "private_kernel*")) == 2

    hipcc("--device-only", "-fgpu-rdc", "main.o", "libparts.a", "-o", "module.elf", cwd=spread)
    assert len(kernels(spread / "module.elf", "private_kernel*")) == 2

    error = hipcc("main.o", "kernels.o", "-o", "broken", cwd=spread, code=1).stderr
    assert "undefined symbol: sum_of_block(int)" in error
    assert "no file or library of this link" in error
    assert not (spread / "broken").exists()

    hipcc("--arch", "rv64", "-fgpu-rdc", "-c", "functions.hip", "-o", "wide.o", cwd=spread)
    error = hipcc("main.o", "kernels.o", "functions.o", "wide.o", cwd=spread, code=1).stderr
    assert "'sum_of_block(int)' is defined for the device in both 'functions.hip' and" in error
    error = hipcc("main.o", "kernels.o", "wide.o", cwd=spread, code=1).stderr
    assert "'main.hip' was compiled for rv32, but 'functions.hip' for rv64" in error

    by_another_linker = run(tool("c++"), "functions.o", "-shared", cwd=spread, code=1)
    assert "must_be_linked_by_kernspect_hipcc" in by_another_linker.stderr
