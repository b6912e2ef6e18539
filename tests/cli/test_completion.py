import os
import shlex
import subprocess

import pytest
from support import FIXTURES, KERNSPECT, kernspect, tool

LAYOUTS = FIXTURES / "layouts.ptx"


def completed_by_bash(*words):
    script = f"""{kernspect("completion", "bash").stdout}
        COMP_WORDS=(kernspect {shlex.join(map(str, words))}) COMP_CWORD={len(words)}
        _kernspect kernspect; echo "${{COMPREPLY[@]}}" """
    settings = {**os.environ, "PATH": str(KERNSPECT.parent)}
    return subprocess.check_output([tool("bash"), "-c", script], env=settings, text=True).split()


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (["co"], ["compat", "completion"]),
        (["run", "--gr"], ["--grid"]),
        (["list", "--gr"], []),
        (["list", "--kind", "p"], ["ptx"]),
        (["list", "--kind", "=", "c"], ["cubin"]),
        (["list", FIXTURES / "saxpy.o", "--arch", ""], ["sm_80", "sm_90"]),
        (["run", "--grid", 4, LAYOUTS, "--json", "s"], ["scale", "spilled", "staged"]),
        (["inspect", LAYOUTS, "_Z"], ["_ZN3ops4fillIfEEvPT_S1_j", "_ZN3ops4fillIiEEvPT_S1_j"]),
        (["inspect", ""], []),
        (["inspect", "/bin/sh", ""], []),
        (["run", LAYOUTS, "staged", ""], []),
    ],
)
def test_bash_completes(words, wanted):
    assert completed_by_bash(*words) == wanted


def test_a_name_that_a_shell_would_expand_is_not_offered(tmp_path):
    (tmp_path / "k").write_bytes(
        (FIXTURES / "layouts.sm_80.cubin").read_bytes().replace(b"staged", b"s$(id)")
    )
    assert completed_by_bash("inspect", tmp_path / "k", "s") == ["scale", "spilled"]


def test_the_other_shells():
    assert "compdef" in kernspect("completion", "zsh").stdout
    assert "complete -c kernspect" in kernspect("completion", "fish").stdout
    assert "bash, zsh or fish" in kernspect("completion", "csh", code=2).stderr
