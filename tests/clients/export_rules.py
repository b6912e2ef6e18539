"""What `export` makes of decorators, functions and rules. test_triton.py runs this file."""

import json
import math
import re
from pathlib import Path

import kernspect
import numpy as np
import pytest
import triton
import triton.language as tl
from kernspect.triton import export, export_configs

SIGNATURE = {"x": "*i32", "n": "i32"}
CONFIGS = [triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 64}, num_warps=2)]


@triton.jit
def count_programs(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    tl.atomic_add(x + 0, tl.sum(tl.full((2,), 1, tl.int32)) // 2)
    tl.device_assert(n >= 0, "negative")


def exported(folder, kernel=count_programs, **keys):
    path = export(kernel, folder, **{"signature": SIGNATURE, "constants": {"BLOCK": 32}, "grid": 1, **keys})
    return kernspect.open(path)[path.stem]


def programs_for(kernel, n):
    counter = np.zeros(4, "i4")
    kernel(counter, n)
    return int(counter[0])


def is_accepted(kernel, n):
    try:
        return programs_for(kernel, n) == 1
    except kernspect.Error as error:
        if " requires " not in str(error):
            raise
        return False


@pytest.mark.parametrize(
    "grid",
    [
        lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),),
        lambda meta: (2, math.ceil(meta["n"] / meta["BLOCK"])),
        lambda meta, SMS=3: (min(SMS, 1 + meta["n"] // 20), meta["x"].shape[0] - 2),
        lambda meta: (1,) if meta["n"] % 2 or meta["n"] > 99 else (meta["x"].numel(), 1, -(-meta["n"] // 50)),
    ],
)
def test_a_grid_function_becomes_a_rule_that_agrees_with_it(grid, tmp_path):
    class Four:
        shape = (4,)

        def numel(self):
            return 4

    kernel = exported(tmp_path, grid=grid)
    for n in (1, 31, 32, 33, 64, 100, 257):
        assert programs_for(kernel, n) == math.prod(grid({"x": Four(), "n": n, "BLOCK": 32}))


def test_a_rule_may_name_a_constant(tmp_path):
    kernel = exported(tmp_path, grid="cdiv(n, BLOCK)", requires="n <= 4 * BLOCK")
    assert programs_for(kernel, 100) == 4
    with pytest.raises(kernspect.Error, match=r"requires n <= 4 \* 32, but n is 2000"):
        programs_for(kernel, 2000)


def test_what_cannot_be_right_is_refused_at_the_export(tmp_path):
    size = 1000
    for keys, message in [
        ({"grid": lambda meta: (size // meta["BLOCK"],)}, "takes `size` from around it"),
        ({"grid": lambda meta: (int(meta["n"] ** 0.5),)}, "does what no rule can say"),
        ({"grid": lambda meta: (meta["m"],)}, "asks for 'm'"),
        ({"grid": "cdiv(n, BLOK)"}, "there is no parameter 'BLOK'"),
        ({"requires": "n = 4"}, "unexpected '= 4'"),
        ({"strides": {"n": [1]}}, "pointer"),
        ({"kernel": print}, "a function under @triton.jit"),
    ]:
        with pytest.raises(kernspect.Error, match=message):
            exported(tmp_path, **keys)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "heuristic", "values"),
    [
        ("EVEN", lambda args: args["n"] % args["BLOCK"] == 0, [True, False]),
        ("EVEN", lambda args: args["n"] > 8 and not args["n"] % 4, [True, False]),
        ("BLOCK", lambda args: triton.next_power_of_2(args["n"]), [1, 32]),
        ("BLOCK", lambda args: max(16, triton.next_power_of_2(args["n"] + 1)), [16, 64]),
    ],
)
def test_a_variant_takes_just_the_launches_that_its_heuristic_would_give_it(
    name, heuristic, values, tmp_path
):
    for value in values:
        tuned = triton.heuristics({name: heuristic})(count_programs)
        kernel = exported(tmp_path, tuned, constants={"BLOCK": 32, name: value}, overwrite=True)
        assert [is_accepted(kernel, n) for n in range(70)] == [
            heuristic({"n": n, "BLOCK": 32}) == value for n in range(70)
        ]


def test_a_heuristic_is_settled_or_explained(tmp_path):
    def under(heuristic):
        return triton.heuristics({"EVEN": heuristic})(count_programs)

    exported(tmp_path, under(lambda args: args["BLOCK"] == 32))
    assert json.loads((tmp_path / "count_programs.json").read_text())["triton_constants"]["EVEN"] is True
    with pytest.raises(ValueError, match="EVEN depends on the launch"):
        exported(tmp_path, under(lambda args: args["n"] > 0))
    by_type, given = under(lambda args: args["x"].dtype == "int32"), {"BLOCK": 32, "EVEN": True}
    with pytest.raises(ValueError, match="name it in ignore_heuristics="):
        exported(tmp_path, by_type, constants=given)
    assert programs_for(exported(tmp_path, by_type, constants=given, ignore_heuristics=["EVEN"]), 5) == 1


def test_a_configuration_is_chosen_or_all_are_exported(tmp_path):
    tuned = triton.autotune(CONFIGS, key=["n"])(count_programs)
    with pytest.raises(ValueError, match=r"choose one of these with config=.*\n  0: BLOCK: 32"):
        exported(tmp_path, tuned, constants={})
    with pytest.raises(ValueError, match="BLOCK is given as 32, but the configuration sets it to 64"):
        exported(tmp_path, tuned, config=1)
    assert exported(tmp_path, tuned, constants={"BLOCK": 64}).signature.facts["block"] == [64, 1, 1]
    with pytest.raises(ValueError, match="has a pre_hook"):
        exported(tmp_path, tuned, config=triton.Config({"BLOCK": 32}, pre_hook=print))
    paths = export_configs(tuned, tmp_path, signature=SIGNATURE, grid="cdiv(n, BLOCK)")
    assert [programs_for(kernspect.open(path)[path.stem], 128) for path in paths] == [4, 2]


def test_no_folder_of_this_machine_is_shipped_but_lines_are(tmp_path):
    kernel = exported(tmp_path, debug=True)
    ptx = (tmp_path / "count_programs.ptx").read_text()
    numbers = bytes(int(each) % 256 for each in re.findall(r"(?:\.b8 |\{|, )(\d+)", ptx))
    for folder in (Path(__file__).parent, Path(triton.__file__).parent):
        assert str(folder) not in ptx
        assert str(folder).encode() not in numbers
    with pytest.raises(kernspect.Error, match=r"export_rules.py:\d+") as raised:
        programs_for(kernel, -1)
    assert raised.value.findings[0]["places"][0]["file"] == "export_rules.py"
