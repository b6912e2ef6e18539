"""Each kernel here is small enough that its right answer can be read off."""

import pytest
from support import FIXTURES, column, kernel, nvcc, write_ptx

PROLOGUE = """.visible .entry k(.param .u64 a, .param .u64 b) {
  .reg .b64 %a, %b, %x, %y; .reg .b32 %r, %s; .reg .f32 %f<4>; .reg .pred %p; .local .align 8 .b8 frame[16];
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 0;
"""
FUNCTIONS = """.extern .func elsewhere(.param .b64 p);
.func (.reg .b64 r) same(.reg .b64 p) { mov.b64 r, p; ret; }
.func walk(.reg .b64 p) { .reg .b32 v; ld.u32 v, [p]; call walk, (p); ret; }
"""


def analyse(folder, body):
    return kernel(write_ptx(folder, FUNCTIONS + PROLOGUE + body + "\nret; }"))


@pytest.mark.parametrize(
    ("body", "directions"),
    [
        ("mov.b64 %x, %a; ld.u32 %r, [%x]; mov.b64 %x, %b; st.u32 [%x], %r;", ["in", "out"]),
        ("mov.b64 %x, %a; @%p mov.b64 %x, %b; st.u32 [%x], 0;", ["out", "out"]),
        ("mov.b64 %x, %a; L: ld.u32 %r, [%x]; mov.b64 %x, %b; @%p bra L;", ["in", "in"]),
        ("L: st.u32 [%a], 0; mov.b64 %x, %a; mov.b64 %a, %b; mov.b64 %b, %x; @%p bra L;", ["out", "out"]),
        ("ld.u32 %r, [%a]; ld.u32 %r, [%b]; ret; st.u32 [%a], 0;", ["in", "in"]),
        (
            "st.local.u64 [frame], %a; ld.local.u64 %x, [frame]; ld.u32 %r, [%x];"
            "st.local.u64 [frame], %b; ld.local.u64 %x, [frame]; st.u32 [%x], %r;",
            ["in", "out"],
        ),
        ("call (%x), same, (%a); call (%y), same, (%b); ld.u32 %r, [%x]; st.u32 [%y], %r;", ["in", "out"]),
        ("ld.u64 %x, [%a]; st.u32 [%x], 0;", ["in", "unused"]),
        ("ld.u32 %r, [%a]; add.s64 %x, %a, %b; st.u32 [%x], 0;", ["inout", "unknown"]),
        ("ld.u32 %r, [%a]; ld.u32 %r, [%b]; xor.b64 %x, %a, %b; st.u32 [%x], 0;", ["unknown", "unknown"]),
        (
            "ld.u32 %r, [%a]; and.b64 %x, %a, 15; cvta.to.global.u64 %y, %b; "
            "add.s64 %y, %y, %x; st.u8 [%y], 0;",
            ["in", "out"],
        ),
    ],
)
def test_directions_follow_the_flow(body, directions, tmp_path):
    assert column(analyse(tmp_path, body), "direction") == directions


LAUNDERINGS = [
    "xor.b64 %x, %a, 5; xor.b64 %x, %x, 5;",
    "not.b64 %x, %a; not.b64 %x, %x;",
    "neg.s64 %x, %a; neg.s64 %x, %x;",
    "mul.lo.s64 %x, %a, 3; div.s64 %x, %x, 3;",
    "shl.b64 %x, %a, 4; shr.u64 %x, %x, 4;",
    "shr.u64 %x, %a, 4; shl.b64 %x, %x, 4;",
    "sub.s64 %x, %a, %b; add.s64 %x, %b, %x;",
    "cvta.to.global.u64 %y, %b; sub.s64 %x, %a, %y; add.s64 %x, %y, %x;",
    "cvta.to.global.u64 %y, %b; sub.s64 %x, %a, %b; shr.s64 %x, %x, 2; "
    "shl.b64 %x, %x, 2; add.s64 %x, %y, %x;",
    "cvta.to.global.u64 %y, %b; sub.s64 %y, %y, %b; add.s64 %x, %y, %a;",
    "mov.b64 {%r, %s}, %a; shfl.sync.idx.b32 %r, %r, 0, 31, -1; "
    "shfl.sync.idx.b32 %s, %s, 0, 31, -1; mov.b64 %x, {%r, %s};",
    "mov.b64 {%f0, %f1}, %a; mov.f32 %f2, %f0; mov.b64 %x, {%f2, %f1};",
    "mov.b64 {%r, %s}, %a; st.local.u32 [frame], %r; st.local.u32 [frame+4], %s; ld.local.u64 %x, [frame];",
    "st.local.u64 [frame], %a; mov.u64 %y, frame; cvta.local.u64 %y, %y; "
    "st.u64 [%b], %y; ld.u64 %y, [%b]; ld.u64 %x, [%y];",
    "st.local.u64 [frame], %a; @%p st.local.u64 [frame], %b; ld.local.u64 %x, [frame];",
    "atom.exch.b64 %y, [%b], %a; ld.u64 %x, [%b];",
    "mov.u64 %y, a; ld.param.u64 %x, [%y];",
    "max.u64 %x, %a, 0;",
    "mad.lo.s64 %x, %a, 1, 0;",
    "brev.b64 %x, %a; brev.b64 %x, %x;",
    "frobnicate.b64 %x, %a;",
    "{ .param .b64 p; st.param.b64 [p], %a; call elsewhere, (p); } mov.b64 %x, %b;",
    "call walk, (%a); mov.b64 %x, %a;",
]


@pytest.mark.parametrize("laundering", LAUNDERINGS)
def test_a_pointer_that_can_be_written_through_is_never_in(laundering, tmp_path):
    found = analyse(tmp_path, f"ld.global.u32 %r, [%a]; {laundering} st.global.u32 [%x], 0;")["parameters"][0]
    assert found["is_pointer"]
    assert found["direction"] in ("inout", "unknown")


@pytest.mark.parametrize(
    ("body", "element", "alignment"),
    [
        ("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%a+32];", "f32", 16),
        ("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%a+4];", "f32", 4),
        ("ld.global.u32 %s, [%a]; st.global.u32 [%b], %s;", None, 4),
        ("ld.global.b32 %s, [%a]; add.f32 %s, %s, %s;", "f32", 4),
        ("ld.global.u32 %s, [%a]; add.s32 %s, %s, 1;", "s32", 4),
        ("ld.global.f32 %f0, [%a]; ld.global.f64 %x, [%a+8];", None, 8),
        (
            "and.b64 %x, %a, 15; ld.global.f32 %f0, [%a]; ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%a];",
            "f32",
            4,
        ),
        ("cvt.u64.u32 %x, %r; add.s64 %x, %a, %x; ld.global.f32 %f0, [%x];", "f32", 1),
    ],
)
def test_element_type_and_alignment_claim_only_what_the_accesses_show(body, element, alignment, tmp_path):
    found = analyse(tmp_path, body)["parameters"][0]
    assert (found["element_type"], found["alignment"]) == (element, alignment)


@pytest.mark.parametrize(
    ("name", "index"),
    [("saxpy", 0), ("reduce", 0), ("histogram", 0), ("stencil", None), ("mandelbrot", None), ("sgemm", None)],
)
def test_the_element_count_is_the_one_bound_of_the_global_index(name, index):
    counts = [each for each in kernel(FIXTURES / "race.ptx", name)["parameters"] if each["semantic"]]
    assert [(each["index"], each["sources"]["semantic"]) for each in counts] == (
        [] if index is None else [(index, "inferred")]
    )


@pytest.mark.parametrize("flags", [["-O3"], ["-G"], ["-arch=sm_100"]])
def test_compiled_code_gives_the_same_answers_however_it_is_built(flags, tmp_path):
    source = """
    struct Span { const float* data; long size; };
    __device__ __noinline__ float load(const Span& span, long i) { return i < span.size ? span.data[i] : 0; }
    __device__ __noinline__ void add(float* to, float value) { *to += value; }
    extern "C" __global__ void k(Span span, float* sum, float* last, char* bytes, long stride, int* spare) {
      for (long i = threadIdx.x; i < span.size; i += 32) add(sum + i * stride, load(span, i));
      *last = load(span, 0);
      bytes[stride * 3] = 1;
    }"""
    found = kernel(nvcc(tmp_path, source, "-ptx", *flags))["parameters"]
    assert [each["direction"] for each in found[1:]] == ["inout", "out", "out", None, "unused"]
    assert [(field["offset"], field["direction"]) for field in found[0]["pointer_fields"]] == [(0, "in")]
