"""What other compilers and assemblers write. cuobjdump and llvm-readelf gave the expected layouts."""

import numpy as np
import pytest
from support import CASES, FIXTURES, column, kernel, kernels, kernspect, nvcc, ptxas, report, write_ptx
from support.cpu import launch

PRODUCED = CASES / "wrong-answers"


@pytest.mark.parametrize(
    ("name", "offsets", "sizes", "total"),
    [
        ("opencl_image.ptx", [0, None, None, 8], [8, 0, 0, 4], 12),
        ("opencl_image.cubin", [0, None, None, 8], [8, 0, 0, 4], 12),
        ("image_handles.ptx", [0, 8, 16], [8, 8, 4], 20),
        ("parameters_in_body.ptx", [0, 8], [8, 4], 12),
        ("module_registers.ptx", [0], [8], 8),
        ("no_abi.cubin", [0], [8], 8),
        ("no_target.hsaco", [0, 8], [8, 4], 12),
    ],
)
def test_parameters_lie_where_the_producers_tools_say(name, offsets, sizes, total, produced):
    found = kernel(produced / name)
    assert (column(found, "offset"), column(found, "size"), found["param_bytes"]) == (offsets, sizes, total)


def test_handles_that_take_no_room_move_no_argument():
    out = launch(PRODUCED / "opencl_image.ptx", "shade", np.zeros(1, "u4"), "hex:", "hex:", 5)[0]
    assert out.tolist() == [5]


def test_a_sidecar_can_be_written_for_handles_that_take_no_room(tmp_path):
    path = write_ptx(tmp_path, (PRODUCED / "opencl_image.ptx").read_text(), header="")
    kernspect("sidecar", path)
    assert column(kernel(path), "offset") == [0, None, None, 8]


def test_what_amd_notes_leave_out_is_unknown(produced):
    assert kernel(produced / "no_target.hsaco")["target"] == "gfx90a"
    assert "stop(unknown parameters)" in kernspect("inspect", produced / "no_args.hsaco").stdout
    assert kernel(produced / "no_args.hsaco")["param_bytes"] == 12
    assert kernel(produced / "recursive.hsaco")["local_memory"] is None
    assert kernel(produced / "ramp.hsaco")["local_memory"] == 0


def test_the_code_decides_how_wide_long_is(produced, tmp_path):
    windows = produced / "windows_long.ptx"
    assert launch(windows, "count", np.zeros(4, "i4"), block=4)[0].tolist() == [1, 2, 3, 4]
    assert "the kernel takes s32" in kernspect("run", windows, "count", "s64[4]", "--grid", 1, code=1).stderr
    source = "__global__ void whole(long* p, const long* q) { *p = (int)*q; }"
    source += "__global__ void low(int* p, const long* q) { *p = *q; }"
    by_name = {each["name"]: column(each, "element_type") for each in kernels(nvcc(tmp_path, source, "-ptx"))}
    assert by_name["_Z5wholePlPKl"] == ["s64", "s64"]
    assert by_name["_Z3lowPiPKl"][1] in ("s64", None)
    hosted = nvcc(tmp_path, source, "-c", name="k.o")
    assert {column(each, "element_type")[1] for each in kernels(hosted, "low")} == {"s64"}


def test_the_names_of_julia_give_no_types():
    assert column(kernel(PRODUCED / "julia_names.ptx"), "cpp_type") == [None] * 3


@pytest.mark.parametrize(
    ("name", "entry", "more"), [("bare_prototype", "store", []), ("indexed_array", "pick", [3])]
)
def test_older_syntax_that_ptxas_accepts_runs(name, entry, more, tmp_path):
    path = write_ptx(tmp_path, (PRODUCED / f"{name}.ptx").read_text(), header="")
    assert ptxas(path).returncode == 0
    assert launch(path, entry, np.zeros(1, "u4"), *more)[0].tolist() == [7]


def test_a_program_for_optix_is_called_so(produced):
    assert "OptiX" in report("inspect", produced / "raygen.ptx")["warnings"][0]["message"]
    (group,) = report("compat", produced / "raygen.ptx", "--gpu", "A100")["gpus"][0]["groups"]
    assert (group["support"], "OptiX" in group["reason"]) == ("unknown", True)


def test_images_that_share_one_stream_are_each_read():
    path = FIXTURES / "concatenated.fatbin"
    builds = [(each["kind"], each["target"]) for each in report("list", path)["kernels"]]
    assert builds == [("ptx", "sm_80"), ("ptx", "sm_90"), *(("cubin", f"sm_{n}") for n in (80, 86, 90))]
    assert launch(path, "twice", np.arange(4, dtype="f4"), 4, block=4)[0].tolist() == [0, 2, 4, 6]
