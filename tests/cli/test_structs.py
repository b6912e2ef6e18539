"""`run` with structs, variables, random buffers and expectations. The kernels show what they really read."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import EXAMPLES, KERNSPECT, ROOT, kernspect, report, tool

SOURCE = ROOT / "tests" / "runtime" / "members.cu"
ONE = ["--grid", 1, "--block", 1, "--device", "cpu"]
BY_NAME = (
    "id=-7, tag=3, mode=Fast, flag=true, low=5, wide=-1000, real=1.5, wind={1, 2, 3},"
    "cells={{0, 0}, {value=0.25, weight=-2}}, grid={{1, 2}, {255, 4}}, inputs={null, x.npy}"
)
BY_POSITION = "3, 6, 1, 5, -1000, 1.5, {1, 2, 3}, {{}, {-2, 0.25}}, {{1, 2}, {255, 4}}, {null, x.npy}"
SHOWN = [-7, 3, 6, 1, 5, -1000, 1.5, 1, 3, -2, 0.25, 255, 9]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A release build with no types, and the same with a sidecar."""
    folder = tmp_path_factory.mktemp("members")
    subprocess.run([tool("nvcc"), "-arch=sm_80", "-ptx", SOURCE, "-o", folder / "bare.ptx"], check=True)
    shutil.copy(folder / "bare.ptx", folder / "typed.ptx")
    kernspect("sidecar", folder / "typed.ptx", "--types", SOURCE, env={"NVCC": tool("nvcc")})
    return folder


@pytest.fixture
def run(builds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.array([9, 8], "f4"))
    np.save("v.npy", np.arange(8, dtype="f4").reshape(2, 4))

    def launch(name, *words, build="typed", block=1, **options):
        shape = ["--grid", 1, "--block", block, "--device", "cpu"]
        return kernspect("run", builds / f"{build}.ptx", name, *shape, *words, **options)

    return launch


@pytest.mark.parametrize(
    "members",
    [
        f"{BY_NAME}, out=f64[13]",
        f"-7, {BY_POSITION}, f64[13],",
        f"out=f64[13], -7, {BY_POSITION}",
        BY_NAME.replace("wind={1, 2, 3}", "\n\twind.z = 3, .wind.x=1, wind.y=2").replace("Fast", "Mode::Fast")
        + ", out=f64[13]",
    ],
)
def test_the_kernel_reads_each_member(run, members):
    run("from_parameter", f"{{{members}}}", "--save", "0.out=out.npy")
    assert np.load("out.npy").tolist() == SHOWN


@pytest.mark.parametrize(
    ("build", "value", "key"),
    [
        ("typed", "{data=v.npy, n=2, gain=3}", "view.data"),
        ("typed", "view={v.npy, 2, 3}", "0.+0"),
        ("typed", "{+0=v.npy, +8=2, +12=3}", "0.data"),
        ("bare", "{+0=v.npy, +8=u32:2, +12=f32:3}", "0.+0"),
        ("bare", "{v.npy, u32:2, f32:3}", "param_0+0"),
        ("bare", "{+0=hex:ffffffffffffffff0200000000004040, +0=v.npy}", "0+0"),
    ],
)
def test_every_form_gives_the_same_launch_however_often_it_repeats(run, build, value, key):
    run("scale", value, "--save", f"{key}=out.npy", "--repeat", 2, build=build, block=4)
    assert np.load("out.npy").tolist() == [[0, 1, 2, 3], [12, 5, 6, 7]]


def test_a_file_may_have_any_name_and_an_array_may_be_a_value(run):
    shutil.copy("v.npy", "a, {b}.npy")
    assert "view.data = f32[2,4]: 0, 1, 2, 3, 8," in run("scale", '{"a, {b}.npy", 2, 2}', block=2).stdout
    np.save("wind.npy", np.array([1, 2, 3], "f4"))
    assert "out = f32[1]: 10" in run("by_value", "wind.npy", "Slow", "f32[1]").stdout


@pytest.mark.parametrize(
    ("value", "code", "message"),
    [
        ("{data=v.npy, n=2}", 1, "argument 0 (view) is missing gain"),
        ("{v.npy, 2, 3, 4}", 1, "has 3 fields, but 4 were given"),
        ("{v.npy, 2, gian=3}", 1, "'view' has no field 'gian'; did you mean 'gain'?"),
        ("{v.npy, n=2, n=2, gain=1}", 1, "(view.n) is given twice"),
        ("{v.npy, 2.5, 1}", 1, "(view.n) must be a scalar"),
        ("{v.npy, -1, 1}", 1, "(view.n) is out of range"),
        ("{2, v.npy, 1}", 1, "(view.data) must be a pointer"),
        ("{f64[2,4], 2, 1}", 1, "(view.data) holds f64"),
        ("{+0=v.npy, +12=u32:1}", 1, "(view.gain) must be a scalar"),
        ("{+4=u32:1}", 1, "no field at +4, which is within 'view.data'"),
        ("{+12=v.npy}", 1, "does not fit"),
        ("{v.npy, 2, 1", 2, "a '{' is never closed"),
        ("{v.npy,, 1}", 2, "at character 8, after '{v.npy,': expected a value"),
        ("{v.npy, two, 1}", 2, "'two': this is no number"),
        ("{v.npy:random, 2, 1}", 2, "only a new buffer can be random"),
        ("{" * 50000, 2, "nested at most 64 deep"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_wrong_member_is_refused_by_name(run, value, code, message):
    assert message in run("scale", value, code=code).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("low=5", "low=8", "(m.low) is out of range: with 3 bits it holds 0 to 7"),
        ("wide=-1000", "wide=1024", "it holds -1024 to 1023"),
        ("real=1.5", "real=1.5, whole=1", "(m.whole) shares its bytes"),
        ("wind={1, 2, 3}", "wind.x=1", "is missing wind.y, wind.z"),
        ("wind={1, 2, 3}", "wind=x.npy", "(m.wind) has 12 bytes, but the array for it has 8"),
        ("{255, 4}", "{255}", "(m.grid[1]) has 2 elements, but 1 was given"),
        ("real=1.5,", "", "is missing real"),
    ],
)
def test_bit_fields_unions_and_arrays_are_checked(run, old, new, message):
    assert message in run("from_parameter", f"{{{BY_NAME.replace(old, new)}, out=f64[13]}}", code=1).stderr


def test_a_struct_of_one_pointer_takes_a_buffer_and_a_base_may_have_its_own_braces(run):
    assert "w = f32[1]: 1.5" in run("wrapped", "f32[1]", "{{3, 0}, 0.5}").stdout
    assert "(w.data) holds f64" in run("wrapped", "f64[1]", "{}", code=1).stderr
    assert "(param_0+0) holds f64" in run("wrapped", "f64[1]", "{}", build="bare", code=1).stderr
    assert "the id of a base class at +0" in run("wrapped", "f32[1]", "{id=1, tag=0}", code=1).stderr


def test_unknown_fields_are_never_guessed(run):
    assert "sidecar --types" in run("scale", "{v.npy, 2, 1}", build="bare", code=1).stderr
    assert "sidecar --types" in run("scale", "{data=v.npy}", build="bare", code=1).stderr
    assert "as in s32:2 or s64:2" in run("scale", "{+0=v.npy, +8=2}", build="bare", code=1).stderr


def test_a_fault_and_a_finding_name_the_field(run):
    assert "`view.data[2]`" in run("scale", "{v.npy, 3, 1}", block=3, code=1).stderr
    assert "(`view.data` is null)" in run("scale", "{null, 1, 1}", code=1).stderr
    assert "`m.inputs[1][2]`" in run("from_parameter", f"{{{BY_NAME}, out=f64[13]}}", block=3, code=1).stderr
    assert "`view.data[1]`" in run("collide", "{v.npy, 0, 0}", "--check", "race", block=2, code=1).stderr
    setting = ["--set", f"settings={{{BY_NAME}, out=null}}"]
    assert "`fx::settings.inputs[1][2]`" in run("from_variable", "f64[13]", *setting, block=3, code=1).stderr


def test_variables_are_set_before_each_repeat_and_saved(run):
    np.save("t.npy", np.arange(6, dtype="f4").reshape(2, 3))
    sets = [f"fx::settings={{{BY_NAME}, out=null}}", "settings.low=2", "counter=-3", "table=t.npy"]
    saves = ["out=o.npy", "counter=c.npy", "table=u.npy", "settings=s.npy", "settings.inputs[1]=i.npy"]
    options = [f"--set={each}" for each in sets] + [f"--save={each}" for each in saves]
    run("from_variable", "f64[13]", *options, "--repeat", 2)
    assert np.load("o.npy").tolist() == [*SHOWN[:4], 2, *SHOWN[5:]]
    assert np.load("c.npy").tolist() == [-2]
    assert np.load("u.npy").tolist() == [[0, 1, 2], [3, 4, 3]]
    assert np.load("i.npy").tolist() == [9, 8]
    (record,) = np.load("s.npy")
    assert (record["id"], record["wind"]["z"], record["cells"][1]["value"]) == (-7, 3, 0.25)


def test_a_variable_with_no_types_takes_a_number_or_its_contents(run):
    words = ["--set", "counter=7", "--set", "table=f32[6]:random", "--save", "counter=c.bin"]
    run("scale", "{}", *words, build="bare")
    assert np.fromfile("c.bin", "i4").tolist() == [7]
    assert "has 24 bytes" in run("scale", "{}", "--set", "table=x.npy", build="bare", code=1).stderr


@pytest.mark.parametrize(
    ("option", "code", "message"),
    [
        ("--set=countr=1", 2, "did you mean 'counter'?"),
        ("--set=counter", 2, "--set needs VARIABLE=VALUE"),
        ("--set=counter=1.5", 1, "the variable 'counter' must be a scalar"),
        ("--set=table=f64[3]", 1, "holds f32, but is given a buffer of f64"),
        ("--set=table[2][0]=1", 2, "has 2 elements"),
        ("--save=0=o.npy", 2, "name one of view.data"),
        ("--save=0.n=o.npy", 2, "not a buffer"),
        ("--save=0.date=o.npy", 2, "did you mean 'data'?"),
        ("--expect=0.data=none.npy", 2, "none.npy"),
        ("--report=v.npy", 2, "would destroy the command's own input"),
        ("--rtol=1", 2, "--expect"),
    ],
)
def test_a_wrong_option_stops_the_run_before_the_launch(run, option, code, message):
    printed = run("scale", "{v.npy, 2, 1}", option, code=code).stderr
    assert message in printed
    assert "ran scale" not in printed


def test_watched_source_follows_its_headers_and_outlasts_a_compilers_error(tmp_path):
    header = tmp_path / "my headers" / "job.h"
    header.parent.mkdir()
    header.write_text("struct Job { int* out; int value; };")
    (tmp_path / "k.cu").write_text(
        '#include "job.h"\n__constant__ int more;\n'
        "__global__ void k(Job j) { *j.out = j.value * GAIN + more; }"
    )
    words = ["k", *ONE, "{value=6, out=s32[1]}", "--set", "more=100", "-I", header.parent, "-DGAIN=7"]
    command = [KERNSPECT, "run", tmp_path / "k.cu", *map(str, words)]
    options = {"env": {**os.environ, "NVCC": tool("nvcc")}, "text": True, "stdout": subprocess.PIPE}
    assert subprocess.run(command, check=True, **options).stdout == "j.out = s32[1]: 142\n"
    with subprocess.Popen([*command, "--watch"], stderr=subprocess.PIPE, **options) as process:
        try:
            assert process.stdout.readline() == "j.out = s32[1]: 142\n"
            header.write_text("struct Job { oops* out; };")
            assert any('"oops" is undefined' in line for line in process.stderr)
            header.write_text("struct Job { int value; int* out; };\n#undef GAIN\n#define GAIN 2")
            assert process.stdout.readline() == "j.out = s32[1]: 112\n"
        finally:
            process.kill()


def saxpy(x, y, *words, count=0, **options):
    shape = ["--grid", 1, "--block", 4, "--device", "cpu"]
    return report("run", EXAMPLES / "saxpy.ptx", "saxpy", *shape, count, 2, x, y, *words, **options)


def test_random_buffers_follow_the_seed_and_differ_from_each_other(tmp_path):
    def drawn(*seed):
        saves = ["--save", f"2={tmp_path}/x.npy", "--save", f"3={tmp_path}/y.npy"]
        saxpy("f32[4096]:random", "f32[64,64]:random", *saves, *seed)
        return np.load(tmp_path / "x.npy"), np.load(tmp_path / "y.npy").ravel()

    x, y = drawn("--seed", 1)
    assert 0 <= x.min() < 0.01 < 0.99 < x.max() < 1
    assert abs(x.mean() - 0.5) < 0.02
    assert abs(np.corrcoef(x, y)[0, 1]) < 0.06
    assert np.array_equal(x, drawn("--seed", 1)[0])
    assert not np.array_equal(x, drawn("--seed", 2)[0])
    assert np.array_equal(drawn()[0], drawn("--seed", 0)[0])


@pytest.mark.parametrize(
    ("expected", "tolerance", "first", "worst"),
    [
        (np.array([0.1, np.nan, np.inf, 100], "f4"), [], None, None),
        (np.array([0.1, np.nan, np.inf, 100], "f8"), [], None, None),
        (np.array([0.2, np.nan, np.inf, 101], "f4"), [], 0, 3),
        (np.array([0.2, np.nan, np.inf, 101], "f4"), ["--rtol", 0.01], 0, 0),
        (np.array([0.2, np.nan, np.inf, 101], "f4"), ["--rtol", 0.01, "--atol", 0.1], None, None),
        (np.array([0.1, 0, -np.inf, 100], "f4"), ["--rtol", 10, "--atol", 1e30], 1, 1),
    ],
)
def test_expect_gives_the_first_and_the_worst_difference(tmp_path, expected, tolerance, first, worst):
    np.save(tmp_path / "y.npy", np.array([0.1, np.nan, np.inf, 100], "f4"))
    np.save(tmp_path / "e.npy", expected)
    words = ["--expect", f"3={tmp_path}/e.npy", *tolerance]
    document = saxpy("null", tmp_path / "y.npy", *words, code=0 if first is None else 1)
    (outcome,) = document["expected"]
    assert [outcome[key] and outcome[key]["index"][0] for key in ("first", "worst")] == [first, worst]
    assert len(document["errors"]) == (first is not None)


def test_expect_takes_raw_bytes_and_refuses_another_size(tmp_path):
    path = tmp_path / "e.bin"
    np.array([0, 0, 0, 1], "f4").tofile(path)
    failure = saxpy("null", "f32[2,2]", "--expect", f"3={path}", code=1)["errors"][0]["message"]
    assert "param_3[1,1] is 0, but 1 is expected" in failure
    failure = saxpy("null", "f32[5]", "--expect", f"3={path}", code=1)["errors"][0]["message"]
    assert "it has 5 elements, but the file has 4" in failure
    saxpy("null", "f32[4]", "--expect", f"3={path}", "--save", f"3={path}", code=2)
    assert np.fromfile(path, "f4")[3] == 1
