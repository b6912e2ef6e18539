import json
import re

import pytest
from support import FIXTURES, kernspect, nvcc, report, write_ptx

TABLES = ["by_architecture", "by_kind", "by_file", "by_kernel", "by_template"]


@pytest.mark.parametrize(
    "name",
    ["saxpy.zstd.fatbin", "saxpy.lto.fatbin", "saxpy.o", "linked.a", "layouts.ptx", "layouts.sm_90.cubin"],
)
def test_sizes_add_up_exactly(name):
    sizes = report("size", FIXTURES / name)
    assert (
        sizes["stored_size"] + sizes["overhead_size"] + sizes["other_size"]
        == (FIXTURES / name).stat().st_size
    )
    assert (sizes["other_size"] == 0) == (not name.endswith((".o", ".a")))
    for table in TABLES:
        assert [sum(row[key] for row in sizes[table]) for key in ("stored_size", "size")] == [
            sizes["stored_size"],
            sizes["size"],
        ]


def test_dropping_an_architecture_saves_what_nvcc_saves(tmp_path):
    flags = ["-fatbin", "-gencode=arch=compute_80,code=sm_80"]
    both = nvcc(
        tmp_path, "__global__ void k() {}", *flags, "-gencode=arch=compute_90,code=sm_90", name="both"
    )
    one = nvcc(tmp_path, "__global__ void k() {}", *flags, name="one")
    savings = {row["name"]: row["savings"] for row in report("size", both)["by_architecture"]}
    assert savings["sm_90"] == both.stat().st_size - one.stat().st_size


def test_templates_are_grouped_and_duplicates_found(tmp_path):
    assert {row["name"]: row["count"] for row in report("size", FIXTURES / "layouts.ptx")["by_template"]}[
        "ops::fill"
    ] == 2
    assert report("size", FIXTURES / "saxpy.o")["duplicates"] == []
    (tmp_path / "twice").write_bytes((FIXTURES / "saxpy.zstd.fatbin").read_bytes() * 2)
    assert [(row["name"], row["count"]) for row in report("size", tmp_path / "twice")["duplicates"]] == [
        ("saxpy", 3)
    ]


def test_a_name_stays_text_on_the_page_and_the_terminal(tmp_path):
    evil = "</script>\x1b["
    (tmp_path / "k").write_bytes(
        (FIXTURES / "layouts.sm_80.cubin").read_bytes().replace(b"overaligned", evil.encode())
    )
    assert "\x1b" not in kernspect("size", tmp_path / "k", "--html", tmp_path / "page.html").stdout
    page = (tmp_path / "page.html").read_text()
    assert evil in json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["texts"]
    assert not re.search(r"innerHTML|https?://", page)


def build(folder, name, parameters, body="*p = n;", prefix='extern "C"', flags=("-ptx",)):
    return nvcc(folder, f"{prefix} __global__ void k({parameters}) {{ {body} }}", *flags, name=name)


def changes(old, new, code):
    found = report("diff", old, new, code=code)["changes"]
    return [each["message"] for each in found if each["breaking"] or code == 0]


@pytest.mark.parametrize(
    ("parameters", "body", "messages"),
    [
        ("long n, int* p", "*p = n;", ["parameter 0 was resized from 4 to 8 bytes"]),
        ("float n, int* p", "*p = n;", ["parameter 0 changed type from u32 to f32"]),
        (
            "int* p, int n",
            "*p = n;",
            ["parameter 0 (u32) moved to position 1", "parameter 1 (pointer) moved to position 0"],
        ),
        (
            "int n, float f, int* p",
            "*p = n;",
            ["parameter 1 (f32) was added", "parameter 1 (pointer) moved to position 2"],
        ),
        ("int n, int* p", "*p += n;", ["parameter 1 changed direction from out to inout"]),
    ],
)
def test_each_change_has_its_own_message(parameters, body, messages, tmp_path):
    assert (
        changes(build(tmp_path, "old", "int n, int* p"), build(tmp_path, "new", parameters, body), 1)
        == messages
    )


def test_a_rebuild_or_a_saved_inspection_is_no_difference(tmp_path):
    old, new = (build(tmp_path, name, "int n, int* p", flags=["-c"]) for name in ("old.o", "new.o"))
    assert kernspect("diff", old, new).stdout == "no differences\n"
    for path in (old, FIXTURES / "layouts.ptx", FIXTURES / "linked.so"):
        (tmp_path / "saved").write_text(kernspect("inspect", path, "--json").stdout)
        assert changes(tmp_path / "saved", path, 0) == changes(path, tmp_path / "saved", 0) == []
    (tmp_path / "saved").write_text(kernspect("list", old, "--json").stdout)
    assert (
        "save the JSON that `kernspect inspect` gives"
        in kernspect("diff", tmp_path / "saved", old, code=2).stderr
    )


def test_a_cpp_kernel_is_paired_with_its_old_self(tmp_path):
    old, new = (
        build(tmp_path, kind, f"{kind} n, int* p", prefix="", flags=["-cubin"])
        for kind in ("int", "unsigned")
    )
    assert changes(old, new, 1) == [
        "its symbol is now _Z1kjPi, which is k(unsigned int, int*)",
        "parameter 0 changed type from int to unsigned int",
    ]


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        (".entry k() {}", ".entry k() {} .entry more() {}", 0, "the kernel was added"),
        (".entry k() {} .entry less() {}", ".entry k() {}", 1, "the kernel was removed"),
        (".entry k() {}", ".entry k() .maxntid 64 {}", 1, "the thread limit changed from none to 64,1,1"),
        (
            ".entry k() .maxntid 64 {}",
            ".entry k() .maxntid 128 {}",
            0,
            "the thread limit changed from 64,1,1 to 128,1,1",
        ),
        (".entry k() {}", ".entry k() { .shared .b8 s[8]; }", 0, "static shared memory went from 0 to 8"),
        (
            ".entry k(.param .u32 a, .param .u32 b) {}",
            ".entry k(.param .u32 b, .param .u32 a) {}",
            1,
            "parameter 0 (a) (u32) moved to position 1",
        ),
    ],
)
def test_only_what_breaks_a_caller_fails(old, new, code, message, tmp_path):
    assert changes(write_ptx(tmp_path, old, "old"), write_ptx(tmp_path, new, "new"), code)[0] == message


def test_losing_an_architecture_breaks_only_if_a_gpu_is_lost():
    assert (
        "so it does not run on sm_90, sm_100"
        in changes(FIXTURES / "layouts.ptx", FIXTURES / "layouts.sm_80.cubin", 1)[0]
    )
    assert "it is no longer built as sm_80 cubin" in changes(
        FIXTURES / "layouts.sm_80.cubin", FIXTURES / "layouts.ptx", 0
    )


def test_changed_resources_are_reported_without_failing(tmp_path):
    body = "int a[64]; for (int i = 0; i < 64; ++i) a[i * n % 64] = p[i]; *p = a[n];"
    old = build(tmp_path, "old", "int n, int* p", flags=["-cubin"])
    new = build(tmp_path, "new", "int n, int* p", body, flags=["-cubin"])
    kinds = [each["change"] for each in report("diff", old, new)["changes"]]
    assert kinds == ["registers_changed", "stack_changed", "size_changed"]
