import json
import shutil

import jsonschema
import numpy as np
import pytest
from support import CASES, EXAMPLES, FIXTURES, ROOT, column, kernel, kernspect, report

SCHEMA = json.loads((ROOT / "docs" / "sidecar.schema.json").read_text())
OTHER_DIALECT = {
    "entryPoint": "vector_add",
    "blockSize": 128,
    "sharedMemoryBytes": 16,
    "parameters": [
        {"name": "A", "type": "float*", "direction": "In", "isPointer": True},
        {"name": "B", "type": "const float *", "direction": "IN"},
        {"name": "C", "type": "float", "direction": "Out", "isPointer": True},
        {"name": "N", "type": "uint", "direction": "In", "isPointer": False},
    ],
}


@pytest.fixture
def ptx(tmp_path):
    shutil.copy(EXAMPLES / "vector_add.json", tmp_path)
    return shutil.copy(EXAMPLES / "vector_add.ptx", tmp_path / "vector_add.ptx")


def sidecar_of(ptx):
    return ptx.with_suffix(".json")


def edit(ptx, index=None, /, **changes):
    sidecar = json.loads(sidecar_of(ptx).read_text())
    (sidecar if index is None else sidecar["parameters"][index]).update(changes)
    sidecar_of(ptx).write_text(json.dumps(sidecar, indent=2))


def run(ptx, *words, **options):
    return report("run", ptx, "vector_add", "--device", "cpu", *words, **options)


def test_a_sidecar_is_all_that_run_needs(ptx, tmp_path):
    a = np.arange(1000, dtype="f4").reshape(10, 100)
    np.save(tmp_path / "a.npy", a)
    for arguments in (["A=a.npy", "B=a.npy"], ["a.npy", "a.npy"]):
        assert run(ptx, *arguments, "--save", "C=c.npy", cwd=tmp_path)["grid"] == [4, 1, 1]
        assert np.load(tmp_path / "c.npy").tolist() == (2 * a).tolist()
    assert run(ptx, "f32[0]", "f32[0]")["grid"] == [0, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A=f64[8]", "B=f32[8]"], "argument 0 (A) holds f64, but the kernel takes f32"),
        (["A=f32[8]", "B=f32[7]"], "argument 1 (B) has 7 elements, but n is 8"),
        (["A=f32[8]", "B=f32[9]", "n=9"], "argument 0 (A) has 8 elements, but n is 9"),
        (["A=f32[8]", "B=f32[8]", "C=f32[7]"], 'argument 2 (C) has 7 elements, but its rule "same" needs 8'),
        (["A=f32[8]"], "missing argument 1 (B)"),
    ],
)
def test_a_wrong_buffer_is_refused_by_name(arguments, message, ptx):
    assert message in run(ptx, *arguments, code=1)["errors"][0]["message"]


@pytest.mark.parametrize(
    ("rule", "shape"),
    [
        ("same", [6, 1]),
        ("same(1)", [5]),
        ("SAME(B)", [5]),
        ("broadcast(0,1)", [6, 5]),
        ("[N, 16]", [6, 16]),
        ("scalar", [1]),
        ("[n, A.shape[0] * B.shape[-1] - 1]", [1, 29]),
        ("ceil(A.size / 4)", [2]),
        ("[B.size / 2 * 2, max(n, 3), cdiv(7, 2) % 3]", [4, 3, 1]),
    ],
)
def test_a_rule_gives_the_shape_of_an_output(rule, shape, ptx):
    edit(ptx, 2, shape_rule=rule)
    assert run(ptx, "A=f32[6,1]", "B=f32[5]", "n=1")["buffers"][2]["shape"] == shape


@pytest.mark.parametrize(
    ("rule", "grid"),
    [("ceil(n/1024)", [3, 1, 1]), (["ceil(n / block.x)", 2], [9, 2, 1]), ("[1, 2, A.shape[0]]", [1, 2, 3])],
)
def test_a_rule_gives_the_grid(rule, grid, ptx):
    edit(ptx, grid=rule)
    assert run(ptx, "f32[3,700]", "f32[2100]")["grid"] == grid
    assert run(ptx, "f32[3,700]", "f32[2100]", "--grid", 7)["grid"] == [7, 1, 1]


@pytest.mark.parametrize(
    ("index", "changes", "message"),
    [
        (None, {"name": "vector_sub"}, "the kernel is 'vector_sub' here but 'vector_add' in vector_add.ptx"),
        (None, {"parameters": [{}]}, "has 1 parameter here but 4 in vector_add.ptx"),
        (
            3,
            {"ptx_type": ".u64"},
            "parameter 'n' is 8 bytes (.u64) here but 4 bytes (.u32) in vector_add.ptx",
        ),
        (3, {"ptx_type": ".f32"}, "parameter 'n' is .f32 here but .u32"),
        (3, {"type": "float"}, "parameter 'n' is f32 here but u32"),
        (3, {"is_pointer": True}, "parameter 'n' is a pointer here but 4 bytes"),
        (0, {"is_pointer": False}, "parameter 'A' is a scalar here but a pointer"),
        (2, {"direction": "in"}, "parameter 'C' is \"in\" here but is written"),
        (2, {"direction": "sideways"}, "must be in, out, inout, unused or unknown"),
        (2, {"shape_rule": "[m]"}, "there is no parameter 'm'"),
        (2, {"shape_rule": "same(3)"}, "'3' is not a buffer"),
        (1, {"index": 0}, "parameter 0 is described twice"),
        (1, {"name": "A"}, "'A' already means parameter 0"),
        (None, {"shared_memory_static": 64}, "is 64 here but 0"),
        (None, {"grid": "ceil(n/"}, "a value is missing at the end"),
        (None, {"format": 2}, "upgrade kernspect"),
    ],
)
def test_a_disagreement_names_both_sides_and_the_place(index, changes, message, ptx):
    edit(ptx, index, **changes)
    error = report("check", ptx, code=1)["errors"][0]
    assert message in error["message"]
    assert (
        f'"{next(iter(changes))}": '
        == sidecar_of(ptx).read_text().splitlines()[error["line"] - 1][: error["column"] - 1].lstrip()
    )
    assert run(ptx, "f32[1]", "f32[1]", code=1)["errors"][0] == error


def test_a_sidecar_may_claim_more_and_tighten(ptx):
    edit(ptx, 0, direction="inout")
    edit(ptx, max_threads=[64, 1, 1], owner={"team": "maths"})
    assert report("check", ptx)["warnings"] == []
    assert (kernel(ptx)["metadata"]["owner"], run(ptx, "f32[1]", "f32[1]")["block"]) == (
        {"team": "maths"},
        [64, 1, 1],
    )
    edit(ptx, 1, direction="out", direktion="in")
    assert [warning["message"] for warning in report("check", ptx)["warnings"]] == [
        'unknown key "direktion"; did you mean "direction"?',
        "parameter 'B' is \"out\" here but is read in vector_add.ptx",
    ]


def test_the_way_it_is_written_does_not_matter(ptx):
    plain = kernel(ptx)
    sidecar = json.loads(sidecar_of(ptx).read_text())
    text = (
        json.dumps(sidecar, indent=1, sort_keys=True)
        .replace('"in"', '"IN" /* "a", */')
        .replace('"f32"', '"F32"')
        .replace("\n ]", ", // last\n ]")
    )
    sidecar_of(ptx).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert kernel(ptx) == plain


def test_bad_json_gives_its_place_and_is_never_overwritten(ptx):
    text = '{\n  "name": "vector_add"\n  "tags": []\n}'
    sidecar_of(ptx).write_text(text)
    error = report("sidecar", ptx, code=2)["errors"][0]
    assert (error["code"], error["line"]) == ("json_syntax", 3)
    assert report("check", ptx, code=1)["errors"] == [error]
    assert sidecar_of(ptx).read_text() == text


def test_the_other_dialect_is_read_and_ours_is_written(ptx):
    sidecar_of(ptx).write_text(json.dumps(OTHER_DIALECT))
    before = kernel(ptx)
    assert (column(before, "name"), column(before, "element_type")) == (
        ["A", "B", "C", "N"],
        ["f32", "f32", "f32", None],
    )
    assert (before["block"], before["shared_memory_dynamic"]) == ([128, 1, 1], 16)
    backup = report("sidecar", ptx)["backup"]
    assert "entryPoint" not in json.loads(sidecar_of(ptx).read_text())
    jsonschema.validate(json.loads(sidecar_of(ptx).read_text()), SCHEMA)
    assert [column(kernel(ptx), key) for key in ("name", "type", "direction")] == [
        column(before, key) for key in ("name", "type", "direction")
    ]
    with open(backup) as file:
        assert json.load(file) == OTHER_DIALECT


SOURCES = [path for path in sorted((CASES / "ptx").glob("*.ptx")) if not path.name.startswith("bad_")]


@pytest.mark.parametrize(
    "source",
    [*SOURCES, FIXTURES / "saxpy.o", FIXTURES / "layouts.sm_90.cubin", FIXTURES / "linked.so"],
    ids=lambda path: path.name,
)
def test_what_we_write_fits_the_schema_and_the_code(source, tmp_path):
    path = shutil.copy(source, tmp_path / source.name)
    assert report("sidecar", path)["action"] == "created"
    written = json.loads(sidecar_of(path).read_text())
    jsonschema.validate(written, SCHEMA)
    assert all(each["generated"] and each["needs_review"] for each in written.get("kernels", [written]))
    assert report("check", path)["warnings"] == []
    assert report("sidecar", path)["action"] == "unchanged"


def test_the_schema_refuses_a_wrong_direction():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"parameters": [{"direction": "up"}]}, SCHEMA)


def test_the_loader_can_write_a_missing_one(ptx):
    sidecar_of(ptx).unlink()
    assert column(kernel(ptx, "--write-sidecar"), "semantic") == [
        "input_buffer",
        "input_buffer",
        "output_buffer",
        "element_count",
    ]
    assert run(ptx, "f32[300]", "f32[300]", "f32[300]")["grid"] == [2, 1, 1]


def test_a_refresh_keeps_edits_comments_and_unknown_keys(ptx):
    text = (
        sidecar_of(ptx)
        .read_text()
        .replace('"summary"', '// by the maths team\n  "ours": [1.50, {"a": null}],\n  "summary"')
    )
    sidecar_of(ptx).write_text(text)
    before = kernel(ptx)
    assert report("sidecar", ptx)["changes"] == []
    assert '// by the maths team\n  "ours": [1.50, {"a": null}],' in sidecar_of(ptx).read_text()
    assert [column(kernel(ptx), key) for key in ("name", "type", "direction")] == [
        column(before, key) for key in ("name", "type", "direction")
    ]


def test_a_refresh_follows_the_code_and_loses_nothing(ptx):
    ptx.write_text(
        ptx.read_text()
        .replace("ld.global.f32 \t%f1, [%rd8]", "atom.global.add.f32 %f1, [%rd8], 1.0")
        .replace("_param_3\n", "_param_3, .param .f32 gain\n")
    )
    kernspect("check", ptx, code=1)
    result = report("sidecar", ptx)
    assert len(result["changes"]) == 2
    assert (column(kernel(ptx), "name"), column(kernel(ptx), "direction")) == (
        ["A", "B", "C", "n", "gain"],
        ["in", "inout", "out", None, None],
    )
    assert json.loads(sidecar_of(ptx).read_text())["needs_review"]
    assert (ptx.parent / "vector_add.json.bak").read_text() == (EXAMPLES / "vector_add.json").read_text()


def test_a_buffer_that_is_read_is_allocated_only_if_it_is_called_an_output(tmp_path):
    path = shutil.copy(EXAMPLES / "saxpy.ptx", tmp_path / "k.ptx")
    for direction, code in [("inout", 1), ("out", 0)]:
        y = {"element_type": "f32", "shape_rule": "same", "direction": direction}
        sidecar_of(path).write_text(json.dumps({"parameters": [{}, {}, {}, y]}))
        kernspect("run", path, "saxpy", "--grid", 1, 4, 2, "f32[4]", code=code)
