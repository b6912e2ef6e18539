"""kernspect.Checker, from the build tree or as installed from its wheel."""

import kernspect
import numpy as np
import pytest

MARK = kernspect.open(b""".version 8.0
.target sm_80
.address_size 64
.visible .entry mark(.param .u64 out) {
  .reg .b32 %t; .reg .b64 %p;
  ld.param.u64 %p, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p;
  mov.u32 %t, %ctaid.x; st.global.u32 [%p], %t; ret; }""")["mark"]


def test_a_finding_raises_and_the_checker_goes_on():
    cells = np.ones(8, "i4")
    with kernspect.Checker(["race", "init"], seed=2, profile=True) as checker:
        with pytest.raises(kernspect.Error, match="another block") as raised:
            MARK(cells, grid=2, block=8, device=checker)
        assert [finding["kind"] for finding in raised.value.findings] == ["race"]
        MARK(cells, grid=1, block=8, device=checker)
    assert cells.tolist() == [0] * 8
    assert checker.report["checks"]["holds_for"] == "every_schedule"
    assert sum(row["global_bytes"] for row in checker.report["profile"]) == 32


def test_a_fault_is_among_the_findings():
    with pytest.raises(kernspect.Error) as raised:
        MARK(np.ones(4, "i4"), grid=1, block=8, device=kernspect.Checker())
    assert [finding["kind"] for finding in raised.value.findings] == ["out_of_bounds"]


def test_a_known_finding_is_counted_and_raises_nothing(tmp_path):
    (tmp_path / "known").write_text("race mark\n")
    checker = kernspect.Checker(suppress=tmp_path / "known")
    MARK(np.ones(8, "i4"), grid=2, block=8, device=checker)
    assert checker.report["suppressed"] == 1
