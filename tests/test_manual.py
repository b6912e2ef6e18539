"""What the manual shows is what happens."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLES, FIXTURES, KERNSPECT, ROOT, kernspect, python_with
from support.clients import settings as python_settings
from support.hip import require_hipcc
from support.manual import PAGES, blocks
from support.programs import environment, toolkit


def pages_with(*languages):
    return pytest.mark.parametrize(
        "page", [each for each in PAGES if blocks(each, *languages)], ids=lambda page: page.stem
    )


def has_torch():
    """PyTorch is too large for CI."""
    return (
        subprocess.run(
            [python_with("triton"), "-c", "import torch"], capture_output=True, check=False
        ).returncode
        == 0
    )


@pages_with("console")
def test_commands_give_the_output_that_is_shown(page, tmp_path):
    if page.stem == "hip":
        require_hipcc()
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copytree(FIXTURES, tmp_path / "tests" / "fixtures")
    path = f"{KERNSPECT.parent}:{os.environ['PATH']}"
    extra = python_settings(tmp_path) if page.stem in ("triton", "tensor-cores") else {}
    if extra:
        path = f"{KERNSPECT.parent}:{Path(python_with('triton')).parent}:{path}"
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("make "):  # which .ci/run runs
            continue
        if "triton_testing" in command and not has_torch():
            continue
        if command.startswith("nvcc "):
            path += f":{toolkit() / 'bin'}"
        settings = (
            environment({"PATH": path}) if "kernspect exec " in command else {**os.environ, "PATH": path}
        )
        result = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=settings | extra,
            capture_output=True,
            text=True,
            check=False,
        )
        is_refusal = "error: " in shown or bool(re.search(r"kernspect: \d+ finding", shown))
        assert (result.returncode != 0) == is_refusal, result.stderr
        printed = result.stderr if is_refusal or command.endswith("> /dev/null") else result.stdout
        assert re.fullmatch(".*".join(map(re.escape, shown.strip().split("..."))), printed.strip(), re.S), (
            printed
        )


def without_indents(text):
    return re.sub(r"^ +", "", text, flags=re.M)


@pages_with("cpp", "csharp", "cmake", "make", "json", "python")
def test_code_is_quoted_from_the_examples(page):
    examples = [
        without_indents(path.read_text())
        for path in EXAMPLES.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    ]
    # tests/python runs the Python of the other pages.
    for block in blocks(
        page, "cpp", "csharp", "cmake", "make", "json", *["python"] * (page.stem == "triton")
    ):
        assert any(without_indents(block) in example for example in examples), block


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_blocks_name_their_language(page):
    assert blocks(page, "") == []
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_page_and_flag_is_in_the_manual():
    assert all(f"({page.relative_to(ROOT)}" in PAGES[0].read_text() for page in PAGES[1:])
    manual = "".join(page.read_text() for page in PAGES)
    for command in kernspect("__complete", "").stdout.split():
        assert [
            flag for flag in kernspect("__complete", command, "--").stdout.split() if flag not in manual
        ] in ([], ["--output"])
