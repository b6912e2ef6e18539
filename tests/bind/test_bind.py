"""Generated bindings, compiled and run. tests/dotnet has the same for C#."""

import os
import shutil
import sys

import pytest
from support import BUILD, IS_SANITIZED, ROOT, kernspect, nvcc, report, tool, write_ptx
from support.bindings import (
    PARTICLES,
    Layouts,
    build_awkward,
    build_particles,
    check_particle_example,
    run,
    write_hostile,
)

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="its programs are built without the sanitizers")

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT / 'include'}"]
LINK = [f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-lkernspect"]
# KERNSPECT_BIND_SEEDS=20 tries that many sets of structs.
SEEDS = range(int(os.environ.get("KERNSPECT_BIND_SEEDS", "1")))


def python_settings(folder):
    return {**os.environ, "PYTHONPATH": f"{BUILD / 'python'}:{folder}", "PYTHONDONTWRITEBYTECODE": "1"}


def bind(path, language, output, *words, **options):
    kernspect("bind", path, *words, "--lang", language, "-o", output, **options)
    return output.read_text() if output.exists() else None


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    return build_particles(tmp_path_factory.mktemp("swapped") / "particles.ptx", "-DSWAPPED")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The build folder of the CMake example, which finds an installed kernspect."""
    folder = tmp_path_factory.mktemp("particles")
    run(tool("cmake"), "--install", BUILD, "--prefix", folder / "prefix")
    source = shutil.copytree(PARTICLES, folder / "my source")
    settings = {**os.environ, "PATH": f"{os.path.dirname(tool('nvcc'))}:{os.environ['PATH']}"}
    run(
        "cmake",
        "-S",
        source,
        "-B",
        folder / "my build",
        "-G",
        "Ninja",
        f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}",
        env=settings,
    )
    run("cmake", "--build", folder / "my build", env=settings)
    return folder / "my build"


@pytest.mark.parametrize("program", ["particles_c", "particles_cpp"])
def test_the_example_runs_and_is_refused_when_stale_and_names_a_short_buffer(program, built, swapped):
    check_particle_example([built / program], built / "particles.ptx", swapped)


def test_the_python_example_does_the_same(built, swapped):
    command = [sys.executable, PARTICLES / "step.py"]
    check_particle_example(command, built / "particles.ptx", swapped, env=python_settings(built))


def test_cmake_writes_bindings_again_only_when_the_source_changes(built):
    assert "no work to do" in run("cmake", "--build", built).stdout
    (built.parent / "my source" / "particles.cu").touch()
    planned = run("ninja", "-C", built, "-n").stdout
    assert all(name in planned for name in ("particles.h\n", "particles.hpp\n", "particles.py\n"))


@pytest.fixture(scope="module", params=SEEDS)
def layouts(request, tmp_path_factory):
    made = Layouts(request.param, count=30)
    return made, made.build(tmp_path_factory.mktemp("layouts"))


def c_program(layouts):
    """It is also C++, in which only the names of the types differ."""
    lines = [
        '#include "b.h"\n#include <stdio.h>\n#include <string.h>\nint main(int argc, char** argv) {',
        "ks_device* device; ks_binary* binary; ks_buffer* out; long long got[2000];",
        "ks_launch launch; memset(&launch, 0, sizeof launch); launch.struct_size = sizeof launch;",
        "launch.grid[0] = launch.block[0] = 1;",
        'if (ks_device_open("cpu", &device) || ks_binary_open(NULL, argv[argc - 1], &binary)) return 2;',
        "if (ks_buffer_create(device, sizeof got, &out)) return 2;",
    ]
    for i, leaves in enumerate(layouts.leaves):
        lines += [f"{{ b_k{i} k; b_S{i} s; memset(&s, 0xEE, sizeof s);"]
        lines += [f"s{each.path} = {each.value};" for each in leaves]
        lines += [
            f"if (b_k{i}_load(device, binary, &k) || b_k{i}_launch(k, &launch, &s, out))",
            "puts(ks_last_error());",
            "ks_buffer_read(out, 0, got, sizeof got);",
            f'for (int i = 0; i < {len(leaves)}; ++i) printf("%lld ", got[i]);',
            'puts(""); }',
        ]
    return "\n".join([*lines, "return 0; }\n"])


@pytest.mark.parametrize(
    "compiler", [["gcc", "-std=c99"], ["clang-19", "-std=c11"], ["g++", "-xc++"]], ids=lambda each: each[0]
)
def test_a_kernel_reads_each_field_where_c_has_put_it(layouts, compiler, tmp_path):
    made, ptx = layouts
    bind(ptx, "c", tmp_path / "b.h")
    (tmp_path / "main.c").write_text(c_program(made))
    run(tool(compiler[0]), *compiler[1:], *STRICT, "main.c", *LINK, cwd=tmp_path)
    assert run(tmp_path / "a.out", ptx).stdout == made.expected


def test_a_kernel_reads_each_field_where_python_has_put_it(layouts, tmp_path):
    made, ptx = layouts
    bind(ptx, "python", tmp_path / "b.py")
    lines = ["import b, kernspect, numpy", f"binary = kernspect.open({str(ptx)!r})"]
    for i, leaves in enumerate(made.leaves):
        lines += [f"s, out = b.S{i}(), numpy.zeros({len(leaves)}, 'i8')"]
        lines += [f"s{each.path} = {each.value}" for each in leaves]
        lines += [f"assert s{each.path} == {each.value}" for each in leaves]
        lines += [f"b.K{i}(binary, 'cpu').launch(s, out, grid=1, block=1)", "print(*out, '')"]
    assert (
        run(sys.executable, "-", input="\n".join(lines), env=python_settings(tmp_path)).stdout
        == made.expected
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return write_hostile(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return build_awkward(tmp_path_factory.mktemp("awkward"))


def test_c_passes_every_kind_of_parameter_and_variable(awkward, tmp_path):
    bind(awkward, "c", tmp_path / "awkward.h")
    run("gcc", "-std=c99", *STRICT, "-I.", ROOT / "tests" / "bind" / "awkward.c", *LINK, cwd=tmp_path)
    assert run(tmp_path / "a.out", awkward).stdout == "3 2.5 5 7, 7\n"


def test_cpp_has_each_field_in_its_place_and_takes_any_name_and_any_parameter(
    layouts, hostile, awkward, tmp_path
):
    """The three share a program, since the C++ headers take long to compile."""
    bind(awkward, "cpp", tmp_path / "awkward.hpp")
    made, ptx = layouts
    bind(ptx, "cpp", tmp_path / "b.hpp")
    bind(hostile[0], "cpp", tmp_path / "namespace.hpp")
    lines = [
        '#include "b.hpp"\n#include "namespace.hpp"\n#include <cstdio>\nusing namespace bindings::b;',
        f'#include "{ROOT}/tests/bind/awkward.inc"',
        'int main(int, char** argv) { const kernspect::Device device("cpu");',
        "const kernspect::Binary binary(argv[1]);",
        "const kernspect::Buffer<int64_t> out(device, 2000);",
        "const kernspect::Buffer<uint8_t> last(device, 1);",
    ]
    for i, leaves in enumerate(made.leaves):
        lines += [
            f"{{ S{i} s{{}};",
            *(f"s{each.path} = {'Mode::Off' if each.kind == 'enum' else each.value};" for each in leaves),
        ]
        lines += [f"K{i}(device, binary).launch({{1, 1}}, s, out); const auto got = out.read();"]
        lines += [f'for (int i = 0; i < {len(leaves)}; ++i) printf("%ld ", got[i]);', 'puts(""); }']
    lines += [
        "bindings::namespace_::Big big{}; big.last = 77;",
        "bindings::namespace_::CopyLast(device, kernspect::Binary(argv[2])).launch({1, 1}, big, last);",
        'printf("%d\\n", last.read()[0]); use_awkward(device, argv[3]); }',
    ]
    (tmp_path / "main.cpp").write_text("\n".join(lines))
    run("g++", "-std=gnu++20", *STRICT, "-I.", "main.cpp", *LINK, cwd=tmp_path)
    assert run(tmp_path / "a.out", ptx, hostile[0], awkward).stdout == made.expected + "77\n3 2.5 5 7, 7\n"


def test_c_takes_any_name(hostile, tmp_path):
    path, count = hostile
    assert bind(path, "c", tmp_path / "ks.h").count("KS_STATIC_ASSERT(offsetof(my_ks_Big, ") == count
    headers = [f"<{name}.h>" for name in ("assert", "complex", "errno", "signal", "stdio", "sys/stat")]
    (tmp_path / "main.c").write_text("".join(f"#include {each}\n" for each in [*headers, '"ks.h"']))
    run("gcc", "-std=gnu11", "-trigraphs", "-fsyntax-only", *STRICT, "main.c", cwd=tmp_path)


def test_python_takes_any_name(hostile, tmp_path):
    path, count = hostile
    bind(path, "python", tmp_path / "b.py")
    program = f"""import b, kernspect, numpy
binary, out = kernspect.open({str(path)!r}), numpy.zeros(1, 'u1')
b.CopyLast(binary, 'cpu').launch(b.Big(last=77), out, grid=1, block=1)
kernels = [each(binary, 'cpu') for each in vars(b).values() if hasattr(each, '_signature')]
distance = b.Big.class_.offset - b.Big.class_2.offset
print(out[0], len(b.Big.dtype.names), len(kernels) == len(binary), distance)"""
    # `class_` keeps its own name, though `class` comes just before it.
    assert run(sys.executable, "-c", program, env=python_settings(tmp_path)).stdout == f"77 {count} True 1\n"


def test_without_types_a_struct_is_bytes_with_its_pointers(tmp_path):
    ptx = nvcc(tmp_path, (PARTICLES / "particles.cu").read_text(), "-ptx")
    text = bind(ptx, "cpp", tmp_path / "k.hpp")
    assert "Its fields are unknown" in text
    assert "uint8_t bytes[96];" in text
    assert "static_assert(offsetof(Params, pointer_at_8) == 8);" in text
    assert "kernspect::Buffer<uint8_t> world()" in text


def test_a_pattern_chooses_kernels_and_the_output_may_be_standard(tmp_path):
    path = write_ptx(tmp_path, ".entry one(.param .f32 a) { ret; }\n.entry two(.param .u64 b) { ret; }")
    document = report("bind", path, "t*", "--lang", "python", "-o", "-")
    assert (document["kernel_count"], document["path"]) == (1, None)
    assert "class Two(ks.Binding):\n    def launch(self, b: Any, " in document["source"]
    assert kernspect("bind", path, "t*", "--lang", "python", "-o", "-").stdout == document["source"]


def test_builds_that_take_different_arguments_get_no_one_binding(tmp_path):
    write_ptx(tmp_path, ".entry k(.param .f32 a) { ret; }", "a.ptx")
    write_ptx(tmp_path, ".entry k(.param .f64 a) { ret; }", "b.ptx")
    result = kernspect("bind", tmp_path, "--lang", "c", "-o", "-", code=None)
    assert result.returncode != 0
    assert "no one binding fits 'k'" in result.stderr
    assert "resized from 4 to 8 bytes" in result.stderr


@pytest.mark.parametrize(
    ("code", "words", "message"),
    [
        (".entry k() { ret; }", ["--lang", "rust"], "--lang takes c, cpp, csharp or python, but is 'rust'"),
        (".entry k() { ret; }", ["other", "--lang", "c"], "other"),
        (".entry k() { mov.u32 %lost, 1; }", ["--lang", "c"], "%lost"),
        (".func f() { ret; }", ["--lang", "c"], "no kernel"),
    ],
)
def test_a_failure_leaves_the_old_bindings(code, words, message, tmp_path):
    (tmp_path / "k.h").write_text("old")
    result = kernspect("bind", write_ptx(tmp_path, code), *words, "-o", tmp_path / "k.h", code=None)
    assert result.returncode != 0
    assert message in result.stderr
    assert (tmp_path / "k.h").read_text() == "old"


def test_the_input_is_never_overwritten(tmp_path):
    path = write_ptx(tmp_path, ".entry k() { ret; }")
    assert "own input" in kernspect("bind", path, "--lang", "c", "-o", path, code=2).stderr
    assert ".entry" in path.read_text()
