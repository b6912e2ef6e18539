"""ZLUDA's instruction tests, whose expected values were checked on NVIDIA GPUs."""

import json

import numpy as np
import pytest
from support import kernspect, shared_folder
from support.cpu import launch

FLOATS = {"f16": "f2", "f32": "f4", "f64": "f8"}


def run_case(folder, case):
    buffers = {
        "input": np.frombuffer(bytes.fromhex(case["input_hex"] or ""), "u1"),
        "output": np.zeros(len(case["output_hex"]) // 2, "u1"),
    }
    path = folder / f"{case['name']}.ptx"
    flags = ["--shared", case["dynamic_shared"]]
    block = ",".join(map(str, case["block"]))
    if block == "64,1,1":
        sizes = [f"u8[{buffers[name].size}]" for name in case["params"]]
        trial = kernspect("run", path, case["name"], "--grid", 1, "--block", block, *flags, *sizes, code=None)
        if "past the end of `" in trial.stderr and "thread (32,0,0)" in trial.stderr:
            block = "32"  # the case's buffers hold only one warp's values
    results = launch(
        path, case["name"], *(buffers[name] for name in case["params"]), block=block, flags=flags
    )
    last_output = max(index for index, name in enumerate(case["params"]) if name == "output")
    found = results[last_output].view(FLOATS.get(case["output_type"], "u1"))
    np.testing.assert_array_equal(found, np.frombuffer(bytes.fromhex(case["output_hex"]), found.dtype))


def test_every_case_gives_the_expected_bytes():
    folder = shared_folder("cases", "conformance")
    cases = json.loads((folder / "cases.json").read_text())
    failures = []
    for case in cases:
        try:
            run_case(folder, case)
        except AssertionError as error:
            failures.append(f"{case['name']}: {error}")
    assert len(cases) >= 132
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
