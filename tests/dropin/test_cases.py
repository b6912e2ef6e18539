"""The programs of tests/cases/programs pass, with the static runtime and with the shared one."""

import pytest
from support import CASES, long_only
from support.programs import build, execute

FOLDER = CASES / "programs"

# nvcc takes long over these two. checks/test_planted_bugs.py still runs CUB's sort and scan.
SOURCES = [
    pytest.param(path, marks=[long_only] if path.stem in ("thrust_sort", "cub_scan_sort") else [])
    for path in sorted(FOLDER.glob("*.cu"))
]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_a_program_passes_with_either_runtime(source, tmp_path):
    flags = source.read_text().splitlines()[0].removeprefix("// nvcc:").split()
    options = [flag for flag in flags if flag.startswith("-")]
    objects = [
        build(tmp_path / f"{index}.o", "-lineinfo", "-c", name, *options, cwd=FOLDER)
        for index, name in enumerate([source.name, *(flag for flag in flags if flag not in options)])
    ]
    for runtime in ("static", "shared"):
        run = execute(build(tmp_path / runtime, *objects, *options, "-cudart", runtime))
        kinds = [finding["kind"] for finding in run.report["findings"]]
        assert (run.stdout, run.report["exit_code"]) == ("ok\n", 0), run.stderr
        if source.stem == "errors":
            assert (run.code, kinds) == (1, ["launch", "bad_access"])
        else:
            assert (run.code, run.stderr, kinds) == (0, "", [])
        assert run.report["gpu"] == "sm_80"
        assert run.report["launches"] > 0
    checked = execute("--check", "all", "--seed", 1, tmp_path / "shared")
    assert checked.stdout == "ok\n", checked.stderr
    assert [each["kind"] for each in checked.report["findings"] if each["kind"] != "leak"] == kinds
