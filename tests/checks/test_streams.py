"""Each case of streams.cu has just the finding that its comment gives, however fast its streams run."""

import re
from pathlib import Path

import pytest
from support.programs import build, execute

SOURCE = Path(__file__).with_name("streams.cu")
LABELS = re.findall(r"^// (\w+):? ?(.*)\nCASE\((\w+)\)", SOURCE.read_text(), re.M)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    assert len(LABELS) == SOURCE.read_text().count("\nCASE(")
    return build(
        tmp_path_factory.mktemp("streams") / "streams", SOURCE, "-g", "-lineinfo", "-arch=compute_80"
    )


@pytest.mark.parametrize(("kind", "words", "name"), LABELS, ids=[name for *_, name in LABELS])
def test_a_program(program, kind, words, name):
    for order in ([], ["--seed", 1], ["--seed", 2]):
        run = execute("--check", "all", *order, program, name)
        assert run.report["exit_code"] == 0, run.stderr
        kinds = {finding["kind"] for finding in run.report["findings"]}
        assert (run.code, kinds) == ((0, set()) if kind == "nothing" else (1, {kind})), run.stderr
        assert words in run.stderr
