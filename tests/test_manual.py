"""What the manual shows is what happens. docs/development.md gives the rules for each kind of block."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import (
    BUILD,
    EXAMPLES,
    FIXTURES,
    IS_SANITIZED,
    KERNSPECT,
    ROOT,
    kernspect,
    missing,
    python_with,
    tool,
)
from support.clients import settings as python_settings
from support.hip import require_hipcc
from support.manual import GUIDES, PAGES, Shell, blocks, is_shown, steps
from support.programs import environment, toolkit

REWRITES = "KERNSPECT_REWRITE_MANUAL" in os.environ
# Under `make test`, these would make a page's own `make` say that it is nested.
MAKES_OWN = ("MAKELEVEL", "MAKEFLAGS", "MFLAGS")
WITH_NO_GPU = {name: value for name, value in os.environ.items() if name not in MAKES_OWN}
WITH_NO_GPU["CUDA_VISIBLE_DEVICES"] = ""
FAILURE = re.compile(r"error: |kernspect: \d+ finding")


def name_of(page):
    return f"guide-{page.stem}" if page in GUIDES else page.stem


def pages_with(*languages):
    return pytest.mark.parametrize("page", [each for each in PAGES if blocks(each, *languages)], ids=name_of)


def has_torch():
    """PyTorch is too large for CI."""
    command = [python_with("triton"), "-c", "import torch"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def read_output(shell, step, has_job):
    """A job in the background answers a command some time after that has returned."""
    printed = shell.read()
    deadline = time.monotonic() + (15 if REWRITES else 300)
    while has_job and not is_shown(printed, step.shown) and time.monotonic() < deadline:
        time.sleep(0.05)
        printed += shell.read()
    return printed


def follow(page, chosen, folder, settings):
    """Types the chosen steps of a page into one shell, and compares their output and their exit status."""
    has_job = False
    corrections = []
    with contextlib.closing(Shell(folder, folder.parent / "output", settings)) as shell:
        for step, following in zip(chosen, [*chosen[1:], None], strict=True):
            if step.shown is None:
                for line in step.command.splitlines():
                    assert shell.run(line) == 0, f"{line}\n{shell.read()}"
                shell.read()
                continue
            status = shell.run(step.command)
            has_job |= step.command.endswith("&")
            printed = read_output(shell, step, has_job)
            if REWRITES:
                corrections += [] if is_shown(printed, step.shown) else [(step.span, printed)]
                continue
            assert is_shown(printed, step.shown), f"$ {step.command}\n{printed}"
            if not has_job and not (following and following.command == "echo $?"):
                assert (status != 0) == bool(FAILURE.search(printed)), step.command
    for (start, end), printed in reversed(corrections):
        text = page.read_text()
        page.write_text(text[:start] + re.sub(r" +$", "", printed, flags=re.M) + text[end:])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has this build in .local, where the guides install it."""
    folder = tmp_path_factory.mktemp("home")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / ".local"], check=True)
    return folder


def as_installed(home):
    """Stands in for the `sh` block with which a guide starts."""
    if IS_SANITIZED:
        pytest.skip("the guides link programs that have no sanitizer")
    (library,) = home.glob(".local/**/libkernspect.so")
    return {
        "PATH": f"{home}/.local/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{library.parent}/pkgconfig",
        "LD_LIBRARY_PATH": str(library.parent),
    }


def with_tools(page, settings, folder):
    """Adds nvcc, Triton and kernspect-hipcc for the pages that use them, or skips the test."""
    text = page.read_text()
    if page.stem.startswith(("hip", "vortex")):
        require_hipcc()
    if re.search(r"^\$ .*(nvcc |\.cu\b|CUDA)", text, re.M):
        settings["PATH"] += f":{toolkit() / 'bin'}"
        if b"release 13.0," not in subprocess.check_output([tool("nvcc"), "--version"]):
            missing("nvcc 13.0, whose output the manual shows,")
    if re.search(r"^\$ python .*\.py", text, re.M):
        settings |= python_settings(folder)
        settings["PATH"] = f"{KERNSPECT.parent}:{Path(python_with('triton')).parent}:{settings['PATH']}"
    return settings


@pages_with("console")
def test_commands_give_the_output_that_is_shown(page, tmp_path, request):
    checkout = tmp_path / "kernspect"
    shutil.copytree(EXAMPLES, checkout / "examples")
    shutil.copytree(FIXTURES, checkout / "tests" / "fixtures")
    settings = {**WITH_NO_GPU, "PATH": f"{KERNSPECT.parent}:{os.environ['PATH']}"}
    if page in GUIDES:
        settings |= as_installed(request.getfixturevalue("home"))
    settings = with_tools(page, settings, tmp_path)
    # .ci/run runs the commands that start with `make`.
    chosen = [each for each in steps(page) if each.shown is not None and not each.command.startswith("make ")]
    if any("pytest" in each.command for each in chosen) and not has_torch():
        chosen = [each for each in chosen if "pytest" not in each.command]
    if IS_SANITIZED:
        preloaded = f"LD_PRELOAD={environment()['LD_PRELOAD']} kernspect exec "
        chosen = [
            each._replace(command=each.command.replace("kernspect exec ", preloaded)) for each in chosen
        ]
    follow(page, chosen, checkout, settings)


@pytest.mark.skipif("KERNSPECT_FOLLOW_GUIDES" not in os.environ, reason="`make test-guides` runs it")
def test_each_guide_works_word_for_word_in_a_clone(tmp_path):
    """The guides share the clone, so that kernspect is built once. Each starts in a new shell."""
    clone = tmp_path / "kernspect"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    settings = {**WITH_NO_GPU, "HOME": str(tmp_path), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    # ccache and pip keep their caches and settings, although the home folder is new.
    settings.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    settings.setdefault("XDG_CONFIG_HOME", str(Path.home() / ".config"))
    settings["CCACHE_BASEDIR"] = str(clone)
    for guide in GUIDES:
        shutil.rmtree(tmp_path / ".local", ignore_errors=True)
        follow(guide, list(steps(guide)), clone, settings)


def test_the_manual_pages_are_installed_and_have_every_flag(home):
    tool("help2man")
    folder = home / ".local" / "share" / "man" / "man1"
    for command in kernspect("__complete", "").stdout.split():
        assert f"kernspect-{command}" in (folder / "kernspect.1").read_text()
        page = (folder / f"kernspect-{command}.1").read_text().replace("\\-", "-")
        assert [
            flag for flag in kernspect("__complete", command, "--").stdout.split() if flag not in page
        ] == []


def without_indents(text):
    return re.sub(r"^ +", "", text, flags=re.M)


@pages_with("cpp", "csharp", "cmake", "make", "json", "python")
def test_code_is_quoted_from_the_examples(page):
    examples = [
        without_indents(path.read_text())
        for path in EXAMPLES.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    ]
    languages = ["cpp", "csharp", "cmake", "make", "json"]
    if page.stem == "triton" or page in GUIDES:  # tests/python runs the Python of the other pages.
        languages.append("python")
    for block in blocks(page, *languages):
        assert any(without_indents(block) in example for example in examples), block


@pytest.mark.parametrize("page", PAGES, ids=name_of)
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
