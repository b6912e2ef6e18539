"""`sidecar --types`, which carries source types to a release build, and `diff` of what they describe."""

import json
import shutil

import jsonschema
import pytest
from support import EXAMPLES, FIXTURES, KERNSPECT, ROOT, column, kernel, kernspect, nvcc, report, tool
from support.hip import run

PARTICLES = EXAMPLES / "particles" / "particles.cu"

# Each macro makes another version of the source, with every size as it was.
VERSIONS = """
#define PAIR(a, b, swaps) CHOOSE(swaps, a, b)
#define CHOOSE(swaps, a, b) CHOOSE_##swaps(a, b)
#define CHOOSE_0(a, b) a; b;
#define CHOOSE_1(a, b) b; a;
struct Address { PAIR(float* data, double scale, OTHER) };
struct Numbers { PAIR(int count, float gain, OTHER) };
struct Constness { PAIR(const float* in, float* out, OTHER) };
struct Elements { PAIR(float* reals, double* wide, OTHER) };
struct Widths { PAIR(double wide, float2 narrow, OTHER) };
struct Casts { int bits; float real; const float* in; int* ints; unsigned long long address; };
struct Sized { int values[2 + OTHER]; };
extern "C" {
#if KERNEL == 0
__global__ void k(Address p) { *p.data = p.scale; }
#elif KERNEL == 1
__global__ void k(Numbers p, float* out) { if (threadIdx.x < p.count) out[threadIdx.x] *= p.gain; }
#elif KERNEL == 2
__global__ void k(Constness p) { *p.out = *p.in; }
#elif KERNEL == 3
__global__ void k(Elements p) { *p.reals *= 3; *p.wide *= 3; }
#elif KERNEL == 4
__global__ void k(Sized p) {}
#elif KERNEL == 5
__global__ void k(Widths p, double* out) { *out *= p.wide; }
#else
__global__ void k(Casts p, float* out) {
  out[0] = __int_as_float(p.bits) * 3 + *(float*)&p.bits * out[1] + (__float_as_int(p.real) + 7) * 5;
  *const_cast<float*>(p.in) = 1;
  *(float*)p.ints *= 3;
  *(float*)p.address = 2;
}
#endif
}
"""
CONTRADICTIONS = [
    "the code uses the word at byte 0 of 'p' as a pointer, but 'p.scale' is double",
    "the code computes with a float at byte 4 of 'p', but 'p.count' is int",
    "the code writes through 'p.in', which is float const*",
    "the code takes 'p.wide' for a buffer of f32, but it is double*",
    "'p' is 12 bytes by its type but 8 bytes in the code",
    "the code computes with a double at byte 0 of 'p', but 'p.narrow.x' is float",
]


def build_all(folder, count, *flags, name):
    """One file with each version of the kernel, called k0, k1 and so on."""
    head, body = VERSIONS.split('extern "C" {')
    kernels = [
        f'#define KERNEL {i}\nextern "C" {{' + body.replace(" k(", f" k{i}(") + "#undef KERNEL\n"
        for i in range(count)
    ]
    return nvcc(folder, head + "".join(kernels), "-w", "-ptx", "-arch=sm_80", *flags, name=name)


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    for name, flags in [
        ("release", ["-DOTHER=0"]),
        ("same", ["-DOTHER=0", "-G"]),
        ("other", ["-DOTHER=1", "-G"]),
    ]:
        build_all(folder, len(CONTRADICTIONS) + 1, *flags, name=f"{name}.ptx")
    return folder


def only_kernel(path, name, copy):
    """The PTX with each other kernel's name changed, so that no types are found for those."""
    text = path.read_text()
    for other in range(len(CONTRADICTIONS) + 1):
        if f"k{other}" != name:
            text = text.replace(f".entry k{other}(", f".entry unrelated{other}(")
    copy.write_text(text)
    return copy


@pytest.mark.parametrize("number", range(len(CONTRADICTIONS)))
def test_types_that_the_code_contradicts_are_refused(versions, number, tmp_path):
    path = only_kernel(versions / "release.ptx", f"k{number}", tmp_path / "k.ptx")
    message = kernspect("sidecar", path, "--types", versions / "other.ptx", code=1).stderr
    assert f"do not fit this code: in kernel 'k{number}', {CONTRADICTIONS[number]}" in message
    assert not (tmp_path / "k.json").exists()


def test_casts_that_the_source_means_are_no_contradiction(versions, tmp_path):
    path = shutil.copy(versions / "release.ptx", tmp_path)
    assert report("sidecar", path, "--types", versions / "same.ptx")["warnings"] == []
    assert report("check", path)["warnings"] == []
    assert [each["name"] for each in kernel(path, "k6")["parameters"][0]["fields"]][:2] == ["bits", "real"]


def test_types_join_what_a_person_wrote(tmp_path):
    source = """struct P { float a, b; };
        template <int N> __global__ void fill(P p, float* out) { *out = p.a * N; }
        template __global__ void fill<1>(P, float*);
        template __global__ void fill<2>(P, float*);
        extern "C" __global__ void copy(const float* in, void* out, int n) { *(float*)out = in[n]; }"""
    debug, path = (
        nvcc(tmp_path, source, "-ptx", *flags, name=name)
        for flags, name in [(["-G"], "g.ptx"), ([], "k.ptx")]
    )
    copy = [{"name": "source", "type": "float*"}, {"element_type": "f32", "shape_rule": "same"}, {}]
    entries = [{"name": "fill", "block": 64}, {"name": "copy", "parameters": copy}]
    (tmp_path / "k.json").write_text(json.dumps({"kernels": entries}))
    kernspect("sidecar", path, "--types", debug)
    assert report("sidecar", path, "--types", debug)["action"] == "unchanged"
    second = kernel(path, "fill<2>")
    assert (second["block"], second["parameters"][0]["fields"][1]["name"]) == ([64, 1, 1], "b")
    found = kernel(path, "copy")
    assert (column(found, "name"), column(found, "element_type")) == (
        ["source", "out", "n"],
        ["f32", "f32", None],
    )
    assert found["parameters"][1]["shape_rule"] == "same"


def test_a_kernel_that_gets_no_types_is_named(versions, tmp_path):
    path = only_kernel(versions / "release.ptx", "k0", tmp_path / "k.ptx")
    (warning,) = report("sidecar", path, "--types", versions / "same.ptx")["warnings"]
    assert warning["message"].endswith("has no types for 'unrelated1', nor for 5 more")


def test_a_file_that_cannot_give_types_is_refused(versions, tmp_path):
    path = shutil.copy(versions / "release.ptx", tmp_path)
    assert "this has no source types" in kernspect("sidecar", path, "--types", path, code=2).stderr
    assert (
        "no kernel in common" in kernspect("sidecar", path, "--types", FIXTURES / "race.ptx", code=1).stderr
    )
    amd = shutil.copy(FIXTURES / "hip" / "gfx90a.hsaco", tmp_path)
    assert "nvcc cannot compile for gfx90a" in kernspect("sidecar", amd, "--types", PARTICLES, code=1).stderr
    assert list(tmp_path.glob("*.json")) == []


def changes_between(old, new):
    found = report("diff", old, new, code=None)["changes"]
    return [(each["kernel"], each["change"], each["message"]) for each in found if each["breaking"]]


def test_diff_names_each_field_that_changed(versions, tmp_path):
    (tmp_path / "saved").write_text(kernspect("inspect", versions / "same.ptx", "--json").stdout)
    found = changes_between(tmp_path / "saved", versions / "other.ptx")
    assert found == changes_between(versions / "same.ptx", versions / "other.ptx")
    assert [each[1:] for each in found if each[0] in ("k1", "k4")] == [
        ("field_moved", "'p.count' moved from offset 0 to 4"),
        ("field_moved", "'p.gain' moved from offset 4 to 0"),
        ("parameter_resized", "parameter 0 (p) was resized from 8 to 12 bytes"),
        ("field_resized", "'p.values' was resized from 2 elements to 3"),
    ]


EDITS = """
enum class Mode { EDIT(Off = 0, Off = 1) };
struct Item { EDIT(float x; float y, float y; float x); };
struct Settings {
  EDIT(int, float) retyped;
  EDIT(int, unsigned) sign;
  int EDIT(old_name, new_name);
  unsigned bits : EDIT(3, 4);
  Mode mode;
  EDIT(char gone, );
  Item* items;
  char last;
  EDIT(, char added);
};
__constant__ Settings settings;
__device__ float grown[EDIT(4, 8)];
EDIT(__device__, __constant__) int moved;
__device__ int EDIT(removed, fresh);
__global__ void k() { settings.items->x = 1; }
"""


def test_diff_knows_each_kind_of_change_to_a_variable(tmp_path):
    old, new = (
        nvcc(tmp_path, f"#define EDIT(a, b) {side}\n{EDITS}", "-w", "-ptx", "-G", name=f"{side}.ptx")
        for side in "ab"
    )
    changes = report("diff", old, new, code=1)["changes"]
    assert all(each["variable"] for each in changes)
    assert [(each["kernel"], each["breaking"], each["message"]) for each in changes] == [
        ("grown", True, "it was resized from 16 to 32 bytes"),
        ("moved", False, "it moved from global to constant memory"),
        ("removed", True, "the variable was removed"),
        ("settings", True, "'settings.retyped' changed type from s32 to f32"),
        ("settings", True, "'settings.sign' changed type from s32 to u32"),
        ("settings", True, "'settings.bits' was resized from 3 bits to 4 bits"),
        ("settings", True, "'settings.mode' changed the value of Off from 0 to 1"),
        ("settings", True, "'settings.items[].x' moved from offset 0 to 4"),
        ("settings", True, "'settings.items[].y' moved from offset 4 to 0"),
        ("settings", False, "'settings.old_name' is now called new_name"),
        ("settings", True, "'settings.gone' was removed from offset 20"),
        ("settings", True, "'settings.added' was added at offset 33"),
        ("fresh", False, "the variable was added"),
    ]
    # An inspection from before variables were listed says nothing of them.
    saved = report("inspect", old)
    del saved["variables"]
    (tmp_path / "saved").write_text(json.dumps(saved))
    assert report("diff", tmp_path / "saved", new)["changes"] == []


def test_a_sidecar_is_refused_beside_other_code_until_it_is_written_again(tmp_path):
    path, sidecar, compiler = tmp_path / "k.ptx", tmp_path / "k.json", {"CUDACXX": tool("nvcc")}
    run(tool("nvcc"), "-ptx", "-arch=sm_80", PARTICLES, "-o", path)
    kernspect("sidecar", path, "--types", PARTICLES, env=compiler)
    jsonschema.validate(
        json.loads(sidecar.read_text()), json.loads((ROOT / "docs/sidecar.schema.json").read_text())
    )
    assert report("sidecar", path)["action"] == "unchanged"
    sidecar.write_text(sidecar.read_text().replace('"category": ""', '"category": "mine" /* kept */'))
    (tmp_path / "saved").write_text(kernspect("inspect", path, "--json").stdout)

    # Version control may change the ends of lines, which leaves the code what it was.
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert column(kernel(path), "name") == ["params"]

    run(tool("nvcc"), "-ptx", "-arch=sm_80", "-DSWAPPED", PARTICLES, "-o", path)
    before = sidecar.read_text()
    for words in (["check"], ["inspect"], ["sidecar"], ["run", "--grid", 1]):
        kernel_name = ["step_particles"] * (words[0] == "run")
        assert "this sidecar is stale" in kernspect(words[0], path, *kernel_name, *words[1:], code=1).stderr
    assert sidecar.read_text() == before

    update = report("sidecar", path, "--types", PARTICLES, "-DSWAPPED", env=compiler)
    assert update["changes"][0].endswith("'params.dt' moved from offset 24 to 28")
    assert '"mine" /* kept */' in sidecar.read_text()
    assert [each[2] for each in changes_between(tmp_path / "saved", path)] == [
        "'params.dt' moved from offset 24 to 28",
        "'params.drag' moved from offset 28 to 24",
    ]


def test_paths_and_definitions_reach_nvcc_as_text(versions, tmp_path):
    folder = tmp_path / "my $HOME, `true`"
    folder.mkdir()
    (folder / "name.h").write_text("struct Address { FIELDS };\n")
    source = folder / "-k $(true).CU"
    source.write_bytes(b'\xef\xbb\xbf#include <name.h>\r\nextern "C" __global__ void k0(Address p) {}\r\n')
    path = only_kernel(versions / "release.ptx", "k0", tmp_path / "k.ptx")
    fields = "FIELDS=float *$HOME; union { double a, b; } second;"
    kernspect("sidecar", path, "--types", source, "-I", folder, "-D", fields, env={"CUDACXX": tool("nvcc")})
    assert [each["name"] for each in kernel(path, "k0")["parameters"][0]["fields"]] == ["$HOME", "second"]


def test_source_that_cannot_be_compiled_says_why(versions, tmp_path):
    path, source = shutil.copy(versions / "release.ptx", tmp_path), tmp_path / "k.cu"

    def refusal(*words, compiler=None):
        settings = {"CUDACXX": compiler or tool("nvcc"), "TMPDIR": str(tmp_path)}
        return kernspect("sidecar", path, "--types", source, *words, env=settings, code=2).stderr

    assert "No such file" in refusal()
    source.write_text("#error not today\n")
    assert "k.cu:1:2: error: #error not today" in refusal()
    assert "'=1' is no definition" in refusal("-D", "=1")
    assert "cannot run it" in refusal(compiler=str(tmp_path / "nvcc"))
    source.write_text("__global__ void k0() {}", encoding="utf-16")
    assert "save it as UTF-8" in refusal()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["k.cu", "release.ptx"]


def test_the_cmake_function_keeps_code_and_types_in_step(tmp_path):
    (tmp_path / "k.cu").write_text('#include "p.h"\n__global__ void k(P p) { *p.out = p.a; }\n')
    (tmp_path / "p.h").write_text("struct P { float* out; float a, b; };\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(test NONE)
        add_executable(kernspect::cli IMPORTED)
        set_target_properties(kernspect::cli PROPERTIES IMPORTED_LOCATION "{KERNSPECT}")
        include("{ROOT}/cmake/KernspectTypes.cmake")
        kernspect_add_kernels(kernels SOURCE k.cu OUTPUT out/k.ptx OPTIONS -lineinfo)""")
    build = tmp_path / "my build"
    run("cmake", "-GNinja", "-S", tmp_path, "-B", build, f"-DKERNSPECT_NVCC={tool('nvcc')}")

    def fields_after_building():
        run("cmake", "--build", build)
        return [each["name"] for each in kernel(build / "out" / "k.ptx")["parameters"][0]["fields"]]

    assert fields_after_building() == ["out", "a", "b"]
    assert "no work to do" in run("cmake", "--build", build).stdout
    (tmp_path / "p.h").write_text("struct P { float* out; float b, a; };\n")
    assert fields_after_building() == ["out", "b", "a"]
