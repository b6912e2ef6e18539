import os
import pty
import subprocess

import pytest
from support import FIXTURES, KERNSPECT, kernels, kernspect, report, write_ptx

LAYOUTS = FIXTURES / "layouts.ptx"
FILLS = ["_ZN3ops4fillIfEEvPT_S1_j", "_ZN3ops4fillIiEEvPT_S1_j"]


def test_list_is_an_aligned_table():
    assert kernspect("list", FIXTURES / "saxpy.o", "--kind", "ptx").stdout == (
        "IMAGE  KIND  TARGET  REGS  SHARED  PARAMS  BYTES  KERNEL\n"
        f"    {kernels(FIXTURES / 'saxpy.o', '--kind', 'ptx')[0]['image']}  ptx   "
        f"sm_80      -       0       4     24  saxpy\n"
    )


def test_list_gives_what_inspect_gives_without_parameters():
    inspected = [
        {key: value for key, value in each.items() if key not in ("parameters", "valid")}
        for each in kernels(LAYOUTS)
    ]
    assert [
        {key: value for key, value in each.items() if key != "valid"}
        for each in report("list", LAYOUTS)["kernels"]
    ] == inspected


def test_only_a_terminal_gets_colour_and_short_names(tmp_path):
    path = write_ptx(tmp_path, f".entry {'long' * 100}() {{ ret; }}")
    assert "long" * 100 in kernspect("list", path).stdout
    assert "\x1b" not in kernspect("list", path).stdout
    ours, theirs = pty.openpty()
    subprocess.run([KERNSPECT, "list", path], stdout=theirs, env={"TERM": "xterm"}, check=True)
    shown = os.read(ours, 4096).decode()
    assert "\x1b[" in shown
    assert "…" in shown


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        (FILLS[0], FILLS[:1]),
        ("ops::fill<int>", FILLS[1:]),
        ("fill", FILLS),
        ("ops::fill", FILLS),
        ("scale(View,float)", ["_Z5scale4Viewf"]),
        ("s*d", ["staged", "spilled"]),
        ("*fill<f*", FILLS[:1]),
    ],
)
def test_a_kernel_has_many_names(pattern, names):
    assert [each["name"] for each in kernels(LAYOUTS, pattern)] == names


def test_an_unknown_name_suggests_and_an_ambiguous_one_lists():
    assert "did you mean 'staged'?" in kernspect("inspect", LAYOUTS, "stagde", code=2).stderr
    error = report("run", LAYOUTS, "fill", code=2)["errors"][0]
    assert error["code"] == "ambiguous_kernel"
    assert all(name in error["message"] for name in FILLS)


def test_arch_filters_a_container_and_says_what_there_is():
    assert kernels(FIXTURES / "clusters.sm_90a.cubin", "--arch", "sm_90")
    error = report("list", FIXTURES / "saxpy.o", "--arch", "sm_90a", code=1)["errors"][0]
    assert error["code"] == "unsupported_architecture"
    assert "sm_90 cubin" in error["message"]
    assert (
        "PTX for sm_80 cannot run on sm_75" in kernspect("inspect", LAYOUTS, "--arch", "sm_75", code=1).stderr
    )


def test_a_module_with_no_kernels_is_a_success(tmp_path):
    assert "has no kernels" in kernspect("inspect", write_ptx(tmp_path, "")).stdout


def test_standard_input_is_a_file():
    with open(FIXTURES / "saxpy.o") as file:
        assert kernels("-", stdin=file) == kernels(FIXTURES / "saxpy.o")


def test_extract_writes_images_that_read_the_same(tmp_path):
    written = report("extract", FIXTURES / "saxpy.zstd.fatbin", "saxpy", "-o", tmp_path / "new" / "folder")[
        "images"
    ]
    assert len(written) == 3
    for image in written:
        (original,) = kernels(FIXTURES / "saxpy.zstd.fatbin", "--image", image["index"])
        assert kernels(image["path"]) == [{**original, "image": 0}]
    (tmp_path / "file").touch()
    assert report("extract", LAYOUTS, "-o", tmp_path / "file", code=2)["errors"][0]["code"] == "write_failed"


def test_statistics_count_valid_and_invalid_kernels():
    result = kernspect("list", LAYOUTS, "--stats", "--max-shared", 0, code=1)
    assert "files: 1 ptx\nkernels: 7 total, 6 valid, 1 invalid\n" in result.stderr
    stats = report("check", LAYOUTS, "--stats")["stats"]
    assert stats["mean_load_ms"] > stats["mean_validation_ms"] > 0


def test_a_cubin_is_held_to_the_register_limit():
    assert (
        "registers, but the limit is 4"
        in kernspect("check", FIXTURES / "saxpy.o", "--max-registers", 4, code=1).stderr
    )


def test_verbose_says_what_was_chosen():
    words = ["run", FIXTURES / "saxpy.o", "saxpy", "--device", "cpu", "--grid", 1, 0, 1, "null", "null"]
    assert "the sm_80 ptx, for 'saxpy'" in kernspect(*words, "--verbose").stderr
    assert "chose" not in kernspect(*words).stderr


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "inspect",
        "extract",
        "check",
        "sidecar",
        "run",
        "compat",
        "size",
        "diff",
        "stub",
        "vxbin",
        "completion",
    ],
)
def test_help_has_examples(command):
    assert f"Examples:\n  kernspect {command} " in kernspect(command, "--help").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "a command is needed"),
        (["lsit"], "did you mean 'list'?"),
        (["list"], "FILE is required"),
        (["list", LAYOUTS, "--arch", "fast"], "--arch must be"),
        (["run", LAYOUTS, "staged", "--grid", "1,2,3,4"], "--grid must be"),
    ],
)
def test_bad_usage_exits_with_2(words, message):
    assert message in kernspect(*words, code=2).stderr
