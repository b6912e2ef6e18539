import pytest
from support import HEADER, column, kernel, kernspect, report, write_ptx

PROLOGUE = (
    ".visible .entry k(.param .u64 p) {\n.reg .b32 %r<3>; .reg .f32 %f<2>; .reg .b64 %rd<2>; .reg .pred %p;\n"
)


@pytest.mark.parametrize(
    ("statement", "place", "message"),
    [
        ("add.s32 %r1, %r2, %r3;", 19, "'%r3' is not declared; %r<3> ends at %r2"),
        ("bra nowhere;", 5, "label 'nowhere' is not defined"),
        ("again: again: ret;", 8, "'again' is already defined on line 6"),
        (".reg .b32 a, a;", 14, "'a' is already defined on line 6"),
        ("add.s32 %r1, %r2;", 1, "'add.s32' takes 3 operands, but has 2"),
        ("add.s32 %r1, %r2, %rd1;", 19, "'%rd1' is .b64, but 'add.s32' needs .s32 here"),
        ("add.s32 %r1, %f1, 1;", 14, "'%f1' is .f32"),
        ("add.s32 1, %r1, %r2;", 9, "must go to a register"),
        ("add %r1, %r1, %r2;", 1, "needs a type"),
        ("sqrt.rn.s32 %r1, %r1;", 1, "does not take the type .s32"),
        ("ld.global.u32 %r1, %rd1;", 20, "must be an address in brackets"),
        ("ld.global.v4.u32 {%r1, %r2}, [%rd1];", 18, "takes a vector of 4"),
        ("@%r1 ret;", 2, "must be a .pred register"),
        ("mov.u32 %r1, 09;", 14, "'09' is not a number"),
        ("mov.u32 %r1, 1", 15, "expected ';'"),
        ("div.f32 %f1, %f1, %f1;", 1, "'div.f32' needs .approx, .full, .rn"),
        ("mov.u8 %r1, 1;", 1, "does not take the type .u8"),
        ("shfl.idx.b32 %r1, %r1, 0, 31;", 1, "needs .sync"),
        ("elect.sync %r1|%p, -1;", 1, "needs sm_90 or newer, but the module's .target is sm_80"),
        ("ld.volatile.local.u32 %r1, [%rd1];", 1, "needs PTX 9.1 or newer, but the module's .version is 8.0"),
        ("mov.u32 %r1, %cluster_ctarank;", 14, "%cluster_ctarank needs sm_90"),
        ("ld.global.u32 %r1, [%r2];", 21, "needs a 64-bit address"),
        ("ld.shared.u32 %r1, p[%r2];", 20, "'p' is in .param"),
        ("call k;", 6, "is a kernel, and cannot be called"),
    ],
)
def test_an_error_names_its_place_and_cause(statement, place, message, tmp_path):
    path = write_ptx(tmp_path, f"{PROLOGUE}{statement}\nret;\n}}\n")
    first, source, caret = kernspect("check", path, code=1).stderr.splitlines()
    assert first.startswith(f"{path}:6:{place}: error: ")
    assert message in first
    assert (source, caret) == (statement, " " * (place - 1) + "^")


@pytest.mark.parametrize(
    ("valid", "invalid"),
    [
        ("add.s32 %r1, %r2, %r2;", "add.s32 %r1, %r2, %r3;"),
        ("add.s32 %r1, %r2, %r2;", "add.s32 %r1, %r2, %rd1;"),
        ("add.s32 %r1, %r2, 8;", "add.s32 %r1, %r2, 08;"),
        ("add.s32 %r1, %r2, 8;", "add.s32 %r1, %r2, 0f3F800000;"),
        ("add.f32 %f1, %f1, 0f3F800000;", "add.f32 %f1, %f1, 0;"),
        ("add.s32 %r1, %r2, %r2;", "{ .reg .b64 %r<3>; add.s32 %r1, %r2, %r2; }"),
        ("add.s32 %r1, %r2, %r2;", "{ .reg .f64 %r2; add.s32 %r1, %r2, %r2; }"),
    ],
)
def test_an_error_is_found_after_a_valid_instruction_that_looks_like_it(valid, invalid, tmp_path):
    path = write_ptx(tmp_path, PROLOGUE + f"{valid}\n" * 3 + f"{invalid}\n" + f"{valid}\n" * 20 + "}\n")
    assert {error["line"] for error in report("check", path, code=1)["errors"]} == {9}


def test_a_shared_variable_that_is_named_like_a_label_counts(tmp_path):
    path = write_ptx(
        tmp_path, f".shared .b8 $L1[64];\n{PROLOGUE}mov.u32 %r1, 0;\nst.shared.u32 [$L1], %r1;\n}}"
    )
    assert kernel(path)["shared_memory_static"] == 64


def test_every_problem_is_reported(tmp_path):
    text = PROLOGUE + (
        "mov.u32 %r1, 1\nadd.s32 %r1, %r9, 1;\nld.u32 %r1, [%rd1;\nbra gone;\n"
        "}\n.func unused() { mov.u32 x, 1; }\n"
    )
    assert [error["line"] for error in report("check", write_ptx(tmp_path, text), code=1)["errors"]] == [
        6,
        7,
        8,
        9,
        11,
    ]


def test_what_may_be_newer_than_us_is_a_warning(tmp_path):
    text = PROLOGUE + "frobnicate.b32 %r1, [%rd1];\nadd.shiny.s32 %r1, %r1;\nret;\n}"
    result = report("check", write_ptx(tmp_path, text, header=HEADER.replace("8.0", "9.9")))
    assert [warning["line"] for warning in result["warnings"]] == [1, 6, 7]
    assert result["valid"]


def test_a_version_beyond_the_forms_doubts_new_forms_but_not_targets(tmp_path):
    header = HEADER.replace("8.0", "9.4")
    young = write_ptx(tmp_path, PROLOGUE + "redux.sync.add.f32 %f1, %f1, -1;\n}", header=header)
    assert "unless PTX 9.4 has changed that" in kernspect("check", young).stderr
    too_new = write_ptx(tmp_path, PROLOGUE + "wgmma.fence.sync.aligned;\n}", header=header)
    assert "needs sm_90a" in kernspect("check", too_new, code=1).stderr


def test_run_refuses_what_ptxas_refuses_even_if_it_is_never_reached(tmp_path):
    path = write_ptx(tmp_path, PROLOGUE + "ret; cvt.f32.s32 %f1, %r1;\n}")
    assert "needs .rn" in kernspect("run", path, "k", 0, "--grid", 1, "--device", "cpu", code=1).stderr


def test_limits_come_from_the_configuration(tmp_path):
    path = write_ptx(tmp_path, ".entry k() .maxnreg 40 { .shared .b8 s[100]; ret; }")
    kernspect("check", path, "--max-registers", 40, "--max-shared", 100, "--max-ptx-version", "8.0")
    for flag, value, code in [
        ("--max-registers", 39, "limit_exceeded"),
        ("--max-shared", 99, "limit_exceeded"),
        ("--max-ptx-version", "7.8", "unsupported_ptx_version"),
    ]:
        assert report("check", path, flag, value, code=1)["errors"][0]["code"] == code
    kernspect("inspect", path, "--max-shared", 99, "--no-validate")


def test_a_broken_body_leaves_the_signature_and_the_other_kernels(tmp_path):
    path = write_ptx(tmp_path, PROLOGUE + "bra gone;\n}\n.entry good(.param .u32 n) { ret; }")
    found = report("inspect", path, code=1)["kernels"]
    assert [(each["name"], each["valid"], column(each, "size")) for each in found] == [
        ("k", False, [8]),
        ("good", True, [4]),
    ]
    assert kernel(path, "good")["valid"]


@pytest.mark.parametrize(
    "text",
    [
        ".entry k() " + "{" * 10**5 + "}" * 10**5,
        ".global .u32 g = " + "(" * 10**5,
        ".entry k(.param .b8 p[99999999999999]) {}",
    ],
    ids=["braces", "parentheses", "size"],
)
def test_absurd_input_is_an_error_and_no_crash(text, tmp_path):
    kernspect("check", write_ptx(tmp_path, text), code=1)
