"""Tests with planted bugs and no look at a result, which test_pytest_plugin.py runs under the plug-in."""

import contextlib

import kernspect
import numpy as np
import pytest
import triton
import triton.language as tl
from tensors import tensor


@triton.jit
def mark(cells, STEP: tl.constexpr):
    tl.store(cells + tl.program_id(0) * STEP, tl.program_id(0))


def launch(step):
    mark[(2,)](tensor(np.zeros(2, "i4")), STEP=step)


@pytest.fixture
def racy():
    launch(0)


def test_race():
    launch(0)


def test_clean():
    launch(1)
    assert triton.runtime.driver.active.get_current_target().arch == 90


def test_same_race_again():
    launch(0)


def test_race_in_a_fixture(racy):
    pass


def test_swallowed_fault():
    with contextlib.suppress(kernspect.Error):
        launch(2)


@pytest.mark.xfail(strict=True)
def test_known_race():
    launch(0)


def test_expected_race(kernspect_findings):
    launch(0)
    assert [finding["kind"] for finding in kernspect_findings()] == ["race"]
