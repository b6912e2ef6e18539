"""The classes of Python bindings, and what makes a binding stale."""

import copy
import importlib.util
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from support import BUILD, IS_SANITIZED, ROOT, tool
from support import kernspect as command

if IS_SANITIZED:
    pytest.skip("this interpreter was started without the sanitizers", allow_module_level=True)
sys.path.append(str(BUILD / "python"))
kernspect = importlib.import_module("kernspect")

SOURCE = ROOT / "tests" / "bind" / "kinds.cu"
ONE = {"grid": 1, "block": 1}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    edits = ["-DRENUMBERED", "-DPOINTEE_SWAPPED", "-DVARIABLE_SWAPPED", "-DEXTRA"]
    flags = {"plain": ["-G"], "body": ["-G", "-DBODY"], "edited": ["-G", *edits], "release": []}
    for name, more in flags.items():
        subprocess.run([tool("nvcc"), "-arch=sm_80", "-ptx", *more, SOURCE, "-o", folder / name], check=True)
    return folder


@pytest.fixture(scope="module")
def b(builds):
    command("bind", builds / "plain", "--lang", "python", "-o", builds / "kinds.py")
    spec = importlib.util.spec_from_file_location("kinds", builds / "kinds.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def make_job(b, **more):
    items = np.array([(41, 0)], b.Item.dtype)
    return b.Job(Head_id=1, id=2, items=[None, items], small=-4, mode=b.Mode.Subtract, **more)


def test_structs_arrays_and_variables_reach_the_kernel(b, builds):
    work, out = b.Work(kernspect.open(builds / "plain"), "cpu"), np.zeros(4, np.int32)
    work.settings.write(b.Settings(gain=2, bias=1, table=np.array([0, 50], np.int32)))
    work.launch(make_job(b), out, **ONE)
    assert out.tolist() == [12, 41, 4, 101]
    assert (work.settings.read().gain, work.fx_history.read().tolist()) == (2, [0, 0, 0, 0, 0, 7])
    with pytest.raises(AttributeError, match="call its `write`"):
        work.settings = b.Settings()


def test_every_kind_of_number_reaches_the_kernel(b, builds):
    numbers, out = b.Numbers(kernspect.open(builds / "plain"), "cpu"), np.zeros(4)
    numbers.launch(True, b.Mode.Subtract, 0.5, 2.0, 5 << 64, b.Node(value=3), None, out, **ONE)
    assert out.tolist() == [3, 2.5, 5, 3]
    assert not hasattr(b, "Node_2")


def test_overloads_and_templates_are_named_after_their_types(b, builds):
    binary = kernspect.open(builds / "plain")
    for kernel, dtype, value in [
        (b.FillInt, np.int32, 1),
        (b.FillFloat, np.float32, 2),
        (b.ConstantInt3, np.int32, 3),
    ]:
        out = np.zeros(1, dtype)
        kernel(binary, "cpu").launch(out, **ONE)
        assert out[0] == value


def test_nested_values_are_views_and_a_copy_is_its_own(b):
    job = make_job(b, data=np.zeros(1, np.float32))
    twin = copy.copy(job)
    assert twin == job
    job.corners[-1].y = 2
    job.count = 5
    assert (job.corners, job.data, job.mode) == ([b.Float3(), b.Float3(0, 2, 0)], 5, b.Mode.Subtract)
    assert (twin.corners[1].y, twin.data.shape) == (0, (1,))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"idd": 1}, "Job has no field 'idd'"),
        ({"id": 1.5}, "id: it must be a whole number"),
        ({"small": 4}, "small: it holds -4 to 3, not 4"),
        ({"corners": [(0, 0, 0)]}, "corners: it holds 2 values, not 1"),
        ({"corners": [{}, {"z": 1e60}]}, r"corners: \[1\]: z: 1e\+60 is out of range"),
        ({"data": [1.0]}, "data: it must be a Buffer, an array or None"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_its_field(b, fields, message):
    with pytest.raises(kernspect.Error, match=message):
        b.Job(**fields)


def test_a_misspelt_field_is_no_new_attribute(b):
    with pytest.raises(AttributeError, match="no field 'smal'"):
        b.Job().smal = 1


def test_a_stale_binding_is_refused_with_every_difference(b, builds):
    with pytest.raises(kernspect.Error, match="is stale") as refusal:
        b.Work(kernspect.open(builds / "edited"), "cpu")
    assert refusal.value.code == "parameter_mismatch"
    for part in (
        "key' moved from offset 0 to 4",
        "'settings.gain' moved from offset 0 to 4",
        "job.mode",
        "(extra)",
    ):
        assert part in str(refusal.value)


def test_a_build_without_types_works_with_a_warning(b, builds):
    binary, out = kernspect.open(builds / "release"), np.zeros(4, np.int32)
    with pytest.warns(UserWarning, match="does not describe the fields of 'job', 'settings'"):
        b.Work(binary, "cpu").launch(make_job(b), out, **ONE)
    assert out.tolist() == [12, 41, 4, 0]
    with pytest.warns(UserWarning, match="'node', 'more'"):
        b.Numbers(binary, "cpu")


def test_a_reload_makes_a_binding_stale_only_while_the_signature_differs(b, builds, tmp_path):
    watched = shutil.copy(builds / "plain", tmp_path / "k.ptx")
    watcher = kernspect.Watcher(watched, "cpu", settle_ms=1)
    work, out = b.Work(watcher), np.zeros(4, np.int32)
    job, history = make_job(b, data=np.zeros(1, np.float32)), work.fx_history

    def reload(name):
        shutil.copy(builds / name, watched)
        while not (reloads := watcher.poll()):
            time.sleep(0.005)
        assert reloads[0].kind == "code", reloads[0].message

    reload("body")
    work.launch(job, out, **ONE)
    assert (out[0], job.data[0]) == (13, 12)
    reload("edited")
    for use in (
        lambda: work.launch(job, out, **ONE),
        lambda: work.settings.write({}),
        lambda: history.write(0),
    ):
        with pytest.raises(kernspect.Error, match="is stale"):
            use()
    reload("release")
    with pytest.raises(kernspect.Error, match="does not describe the fields of 'job', 'settings'"):
        work.launch(job, out, **ONE)
    reload("plain")
    work.launch(job, out, **ONE)
    assert out[0] == 12


@pytest.mark.parametrize(
    "signature", ["", "{}", '{"document": "inspection", "kernels": []}', "[" * 1000], ids=len
)
def test_a_damaged_signature_is_an_error(b, builds, signature):
    damaged = type("Damaged", (b.Work,), {"_signature": signature})
    with pytest.raises(kernspect.Error, match="binding's signature"):
        damaged(kernspect.open(builds / "plain"), "cpu")
