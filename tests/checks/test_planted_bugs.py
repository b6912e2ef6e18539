"""Each bug of tests/cases/bugs is found at its line under every seed, and no twin is accused."""

import re
import shlex
import subprocess

import pytest
from support import CASES, IS_LONG, IS_SANITIZED, report, tool
from support.programs import build, execute

FOLDER = CASES / "bugs"
SEEDS = [[], *(["--seed", seed] for seed in range(1, 2 if IS_SANITIZED else 11 if IS_LONG else 4))]


def label(source, name):
    return re.search(rf"^// {name}: (.*)", source.read_text(), re.M)[1]


def variants(source):
    """Each build's flags, with the kind of finding that it must give."""
    kind = label(source, "finds")
    return [([], None)] if kind == "nothing" else [([], kind), (["-DFIXED"], None)]


def assert_findings(source, kind, findings):
    marked = {n for n, text in enumerate(source.read_text().splitlines(), 1) if "// BUG" in text}
    assert {finding["kind"] for finding in findings} == ({kind} if kind else set()), findings
    lines = {
        place["line"] for finding in findings for place in finding["places"] if place["file"] == str(source)
    }
    assert bool(lines & marked) == bool(kind), findings


@pytest.mark.parametrize("source", sorted(FOLDER.glob("*.cu")), ids=lambda path: path.stem)
def test_a_kernel(source, tmp_path):
    for flags, kind in variants(source):
        ptx = tmp_path / "case.ptx"
        subprocess.run(
            [tool("nvcc"), "-ptx", "-lineinfo", "-arch=sm_80", *flags, source, "-o", ptx], check=True
        )
        for seed in SEEDS:
            words = [*shlex.split(label(source, "run")), "--check", "all", *seed]
            assert_findings(source, kind, report("run", ptx, *words, code=1 if kind else 0)["findings"])


@pytest.mark.parametrize("source", sorted(FOLDER.glob("programs/*.cu")), ids=lambda path: path.stem)
def test_a_program(source, tmp_path):
    for flags, kind in variants(source):
        program = build(tmp_path / "case", source, "-g", "-lineinfo", "-arch=compute_80", *flags)
        for seed in SEEDS:
            run = execute("--check", "all", *seed, program)
            assert run.code == (1 if kind else 0), run.stderr
            assert_findings(source, kind, run.report["findings"])
