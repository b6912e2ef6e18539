"""Each kernel of kernels.cu has just the finding that its comment gives, in any order and also with -G."""

import re
import subprocess
from pathlib import Path

import pytest
from support import HEADER, report, tool, write_ptx

SOURCE = Path(__file__).with_name("kernels.cu")
LINES = SOURCE.read_text().splitlines()
LABELS = {
    name: (bool(warns), kind, words)
    for warns, kind, words, name in re.findall(
        r"^// (warning )?(\w+):? ?(.*)\nKERNEL\((\w+)\)", SOURCE.read_text(), re.M
    )
}

# In some orders the arrival comes before the `init`, which is a misuse of its own, and ends the launch.
ALSO_ALLOWED = {"an_mbarrier_is_used_with_no_barrier_after_its_init": "sync"}


@pytest.fixture(scope="module", params=["-lineinfo", "-G"])
def ptx(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / f"kernels{request.param}.ptx"
    subprocess.run([tool("nvcc"), "-ptx", "-arch=sm_80", request.param, SOURCE, "-o", path], check=True)
    return path


def test_every_kernel_has_a_label():
    assert len(LABELS) == sum(line.startswith("KERNEL(") for line in LINES)


@pytest.mark.parametrize("name", LABELS)
def test_a_kernel(ptx, name):
    warns, kind, words = LABELS[name]
    is_correct = warns or kind == "nothing"
    shape = ["--grid", 2, "--block", 64, "--shared", 256, "--cooperative", "--timeout", 60]
    for order in ([], ["--seed", 1], ["--seed", 2]):
        outcome = report(
            "run", ptx, name, *shape, "i32[1024]", 50, "--check", "all", *order, code=0 if is_correct else 1
        )
        listed = [each for each in outcome["warnings" if is_correct else "findings"] if "kind" in each]
        if kind == "nothing":
            assert listed == []
            continue
        if order and {each["kind"] for each in listed} == {ALSO_ALLOWED.get(name)}:
            continue
        (finding, *_) = [
            each for each in listed if each["kind"] == kind and words in each["message"] + str(each["places"])
        ]
        assert warns or any(
            LINES[place["line"] - 1].endswith("// here")
            for place in finding["places"]
            if place["file"] == str(SOURCE)
        )
        assert {each["kind"] for each in listed} <= {kind, ALSO_ALLOWED.get(name)}


@pytest.mark.parametrize(("target", "kinds"), [("sm_52", []), ("sm_70", ["race"])])
def test_a_flag_that_goes_past_the_cache_is_relaxed_only_in_old_code(tmp_path, target, kinds):
    text = """.visible .entry k(.param .u64 flag) { .reg .b32 %r<2>; .reg .b64 %a; .reg .pred %p;
        ld.param.u64 %a, [flag]; mov.u32 %r0, %ctaid.x; setp.eq.u32 %p, %r0, 0;
        @%p st.global.cg.u32 [%a], 1;
        @!%p ld.global.cg.u32 %r1, [%a];
        @!%p st.global.u32 [%a+4], %r1; ret; }"""
    path = write_ptx(tmp_path, text, header=HEADER.replace("sm_80", target))
    outcome = report(
        "run", path, "k", "--grid", 2, "--block", 1, "i32[2]", "--check", "race", code=len(kinds)
    )
    assert [finding["kind"] for finding in outcome["findings"]] == kinds
