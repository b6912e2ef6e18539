"""Strided views and launch conditions, with a kernel that adds 1 to each element of a matrix."""

import contextlib
import json

import kernspect
import numpy as np
import pytest

PTX = b""".version 8.0
.target sm_80
.address_size 64
.visible .entry bump(.param .u64 x, .param .u32 rows, .param .u32 columns,
                     .param .u32 down, .param .u32 across) {
  .reg .b32 %r, %c, %i, %v, %down, %across; .reg .b64 %p;
  ld.param.u64 %p, [x]; ld.param.u32 %down, [down]; ld.param.u32 %across, [across];
  mov.u32 %r, %ctaid.x; mov.u32 %c, %tid.x;
  mul.lo.u32 %i, %r, %down; mad.lo.u32 %i, %c, %across, %i; mad.wide.u32 %p, %i, 4, %p;
  ld.global.u32 %v, [%p]; add.u32 %v, %v, 1; st.global.u32 [%p], %v; ret; }"""


def bump_with(strides=("down", "across"), **keys):
    x = {"element_type": "s32", "shape_rule": "[rows, columns]", "stride_rule": strides}
    sidecar = {"parameters": [x, {"type": "s32"}, {"type": "s32"}, {}, {}], **keys}
    return kernspect.open(PTX, sidecar=json.dumps(sidecar).encode())["bump"]


BUMP = bump_with()
VIEWS = {
    "columns": lambda whole: whole[:, 2:5],
    "every other": lambda whole: whole[1::2, ::3],
    "transposed": lambda whole: whole.T,
    "both": lambda whole: whole[1:5, 1::2].T,
    "one row": lambda whole: whole[3:4, ::2],
}


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_strides_come_from_the_view(view, engine):
    whole, expected = np.zeros((2, 6, 8), "i4")
    view(expected)[...] = 1
    rows, columns = view(whole).shape
    try:
        BUMP(view(whole), rows, columns, grid=rows, block=columns, engine=engine)
    except kernspect.Error as error:
        if error.code != "device_unavailable":
            raise
        pytest.skip("there is no JIT")
    assert whole.tolist() == expected.tolist()


def test_exactly_the_elements_of_a_view_are_within_bounds():
    anywhere, random = bump_with("any"), np.random.default_rng(0)
    for _ in range(40):
        whole = np.zeros((4, 5, 6), "i4")
        view = whole[tuple(slice(0, random.integers(1, 7), random.integers(1, 4)) for _ in range(3))]
        view[...] = -1
        view = view.transpose(random.permutation(3))
        for index in random.integers(1, whole.size, 10).tolist():
            refusal = pytest.raises(kernspect.Error, match=r"between the elements|past the end")
            with contextlib.nullcontext() if whole.flat[index] else refusal:
                anywhere(view, 0, 0, 0, index, grid=1, block=2)
            view[...] = -1


def test_an_access_in_a_gap_is_named():
    whole = np.zeros((4, 8), "i4")
    with pytest.raises(kernspect.Error, match="at 12, between the elements of `x`, which is a strided view"):
        BUMP(whole[:, :3], 4, 3, grid=4, block=4)
    assert not whole[:, 3:].any()


@pytest.mark.parametrize(
    ("strides", "arguments", "message"),
    [
        (
            ["down", "across"],
            (np.zeros((4, 8), "i4")[:, :3], 4, 3, 3, 1),
            r"has the strides .8, 1., but .* which is .3, 1.",
        ),
        (
            ["down", 1],
            (np.zeros((4, 8), "i4")[:, ::2], 4, 4, 8, 1),
            r"has the strides .8, 2., but the kernel would use .down, 1.",
        ),
        (["down", "across"], (np.zeros((4, 8), "i4")[:, :3], 2, 4), r"has the shape .4, 3., but its rule"),
        (
            ["down", "across"],
            (np.zeros(16, "i4")[::2], 2, 4),
            r"of the shape .8., but the kernel takes 2 strides",
        ),
        (
            ["down", "across"],
            (np.zeros(16, "i4"), 2, 4, 16, 1),
            r"the shape .2, 4. with the strides .16, 1. needs 20",
        ),
        (["down", "across"], (np.zeros((4, 8), "i4")[::-1], 4, 8), "its strides go backwards"),
        (None, (np.zeros((4, 8), "i4")[:, :3], 4, 3, 8, 1), 'give its "stride_rule"'),
    ],
)
def test_wrong_strides_are_refused(strides, arguments, message):
    with pytest.raises(kernspect.Error, match=message):
        bump_with(strides)(*arguments, grid=1, block=1)


@pytest.mark.parametrize(
    "condition",
    [
        "columns <= 4",
        "0 < columns < rows",
        "rows % 2 == 0 and columns != 3 or rows > 4",
        "(rows >= columns) == (columns > 2)",
        "min(rows, columns) * 2 > rows + 1",
    ],
)
def test_a_condition_means_what_it_does_in_python(condition):
    bump = bump_with(launch_conditions=condition)
    for rows, columns in np.ndindex(6, 6):
        try:
            bump(np.zeros((6, 6), "i4"), rows, columns, grid=1, block=1)
            is_refused = False
        except kernspect.Error as error:
            is_refused = f"'bump' requires {condition}, but " in str(error)
        assert is_refused != eval(condition)


def test_a_refusal_gives_the_values():
    with pytest.raises(kernspect.Error, match=r"but columns is 5 and x has the shape .6, 6."):
        bump_with(launch_conditions=["next_power_of_2(columns) == if(x.size > 9, 4, 8)"])(
            np.zeros((6, 6), "i4"), 1, 5, grid=1
        )
    with pytest.raises(kernspect.Error, match="requires rows > 1"):
        bump_with(document="Sidecar ", launch_conditions="rows > 1")(np.zeros((1, 1), "i4"), 1, 1, grid=1)
    with pytest.raises(kernspect.Error, match="needs a shape or a value that is not known"):
        bump_with(launch_conditions="x.size > 0")(None, 1, 1, 1, 1, grid=1, device="cpu")
    with pytest.raises(kernspect.Error, match="must be one expression"):
        bump_with(launch_conditions="rows > 0, columns > 0")
