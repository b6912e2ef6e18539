"""mma's fragment layouts. The strides are those that CuTe publishes for each instruction."""

import re

import numpy as np
import pytest
from support import write_ptx
from support.cpu import entry, launch


def layout(threads, values):
    """Each is a list of (extent, stride), fastest first. Gives column-major indices by thread and value."""

    def offsets(modes):
        result = np.zeros(1, int)
        for extent, stride in modes:
            result = np.concatenate([result + step * stride for step in range(extent)])
        return result

    return offsets(threads)[:, None] + offsets(values)[None, :]


def multiply(folder, instruction, a, b, c):
    """Runs `instruction` on fragments that are given with one row for each lane."""
    lines, names = [], []
    for index, (name, fragment) in enumerate(zip("abc", (a, b, c), strict=True), start=1):
        width, size = max(fragment.itemsize, 4), fragment[0].nbytes
        registers = [f"{name}{i}" for i in range(size // width)]
        lines.append(f".reg .b{8 * width} {name}<8>; ld.param.u64 %rd{index}, [p{name}];")
        lines.append(f"mad.wide.u32 %rd{index}, %r0, {size}, %rd{index};")
        lines += [f"ld.b{8 * width} {each}, [%rd{index}+{i * width}];" for i, each in enumerate(registers)]
        names.append("{" + ", ".join(registers) + "}")
    lines.append(f"mma.sync.aligned.{instruction} {names[2]}, {', '.join(names)};")
    lines += [f"st.b{8 * width} [%rd3+{i * width}], {each};" for i, each in enumerate(registers)]
    path = write_ptx(
        folder, entry("\n".join(lines), ".param .u64 out, .param .u64 pa, .param .u64 pb, .param .u64 pc")
    )
    return launch(path, "k", "null", a, b, c, block=32)[3]


def fragment(matrix, indices, dtype):
    return np.ascontiguousarray(matrix.ravel("F")[indices], dtype)


def random_matrices(m, n, k, seed=0):
    generator = np.random.default_rng(seed)
    return [generator.integers(-5, 6, shape) for shape in ((m, k), (n, k), (m, n))]


SUMS_16X8 = layout([(4, 32), (8, 1)], [(2, 16), (2, 8)])
SUMS_8X8 = layout([(4, 16), (8, 1)], [(2, 8)])
ONE_EACH = layout([(4, 8), (8, 1)], [])


@pytest.mark.parametrize(
    ("instruction", "shape", "types", "layouts"),
    [
        ("m16n8k8.row.col.f16.f16.f16.f16", (16, 8, 8), ("f2", "f2"), (SUMS_16X8, SUMS_8X8, SUMS_16X8)),
        (
            "m16n8k4.row.col.f32.tf32.tf32.f32",
            (16, 8, 4),
            ("f4", "f4"),
            (layout([(4, 16), (8, 1)], [(2, 8)]), ONE_EACH, SUMS_16X8),
        ),
        ("m8n8k4.row.col.f64.f64.f64.f64", (8, 8, 4), ("f8", "f8"), (ONE_EACH, ONE_EACH, SUMS_8X8)),
        (
            "m8n8k16.row.col.s32.s8.s8.s32",
            (8, 8, 16),
            ("i1", "i4"),
            (*[layout([(4, 32), (8, 1)], [(4, 8)])] * 2, SUMS_8X8),
        ),
    ],
)
def test_a_product_of_one_warp(instruction, shape, types, layouts, tmp_path):
    a, b, c = random_matrices(*shape)
    fragments = map(fragment, (a, b, c), layouts, (types[0], *types))
    assert (
        multiply(tmp_path, instruction, *fragments).tolist()
        == fragment(a @ b.T + c, layouts[2], int).tolist()
    )


ALONG_K = layout([(8, 1)], [(4, 8)])
ACROSS_K = layout([(4, 8), (2, 4)], [(4, 1)])
QUAD_SUMS = {
    "f16": layout([(8, 1)], [(8, 8)]),
    "f32": layout([(2, 1), (2, 16), (2, 4)], [(2, 8), (2, 2), (2, 32)]),
}


@pytest.mark.parametrize("sums", QUAD_SUMS)
@pytest.mark.parametrize(("order", "sources"), [("row.col", ALONG_K), ("col.row", ACROSS_K)])
def test_four_products_of_eight_threads_each(order, sources, sums, tmp_path):
    dtype = f"f{int(sums[1:]) // 8}"
    left, right, start, wanted = (
        np.zeros((32, 4), "f2"),
        np.zeros((32, 4), "f2"),
        np.zeros((32, 8), dtype),
        np.zeros((32, 8)),
    )
    for quad in range(4):
        lanes = layout([(4, 1), (2, 16)], []).ravel() + 4 * quad
        a, b, c = random_matrices(8, 8, 4, quad)
        left[lanes], right[lanes] = fragment(a, sources, int), fragment(b, sources, int)
        start[lanes], wanted[lanes] = (fragment(each, QUAD_SUMS[sums], int) for each in (c, a @ b.T + c))
    assert (
        multiply(tmp_path, f"m8n8k4.{order}.{sums}.f16.f16.{sums}", left, right, start).tolist()
        == wanted.tolist()
    )


@pytest.mark.parametrize(
    ("k", "kind", "tiles"),
    [(8, "f16", 1), (16, "f16", 2), (8, "bf16", 1), (16, "bf16", 2), (4, "tf32", 1), (8, "tf32", 2)],
)
@pytest.mark.parametrize("exponents", [0xFFFFFFFF, 0xC3FFC3FF, 0x83FF83FF], ids=["any", "moderate", "tiny"])
def test_the_quick_products_give_the_bits_of_the_general_one(k, kind, tiles, exponents, tmp_path):
    """`launch` compares the two."""
    generator = np.random.default_rng(k)
    a, b, c = (generator.integers(0, 2**32, (32, count), "u4") & exponents for count in (2 * tiles, tiles, 4))
    c[::2] = 0x80000000  # -0, which a product too small for an f32 may still change
    assert (multiply(tmp_path, f"m16n8k{k}.row.col.f32.{kind}.{kind}.f32", a, b, c) != c).any()


WMMA_FORMS = [
    # The shape, the types of the sources and of the sums, and the registers of A, B and C.
    ("m16n16k16", "f16", "f32", (8, 8, 8)),
    ("m8n32k16", "f16", "f32", (8, 8, 8)),
    ("m16n16k16", "bf16", "f32", (4, 4, 8)),
    ("m32n8k16", "bf16", "f32", (8, 2, 8)),
    ("m16n16k8", "tf32", "f32", (4, 4, 8)),
    ("m16n16k16", "u8", "s32", (2, 2, 8)),
    ("m32n8k16", "s8", "s32", (4, 1, 8)),
    ("m8n8k4", "f64", "f64", (1, 1, 2)),
]


@pytest.mark.parametrize("layouts", ["row.col", "col.row"])
@pytest.mark.parametrize(("shape", "source", "sums", "counts"), WMMA_FORMS)
def test_wmma_in_padded_matrices_agrees_with_numpy(shape, source, sums, counts, layouts, tmp_path):
    m, n, k = map(int, re.findall(r"\d+", shape))
    stride, generator = 48, np.random.default_rng(m + k)
    types = {
        "f16": "f2",
        "bf16": "f4",
        "tf32": "f4",
        "f32": "f4",
        "f64": "f8",
        "u8": "u1",
        "s8": "i1",
        "s32": "i4",
    }
    a, b, c = (generator.integers(0 if source == "u8" else -9, 10, size) for size in ((m, k), (k, n), (m, n)))

    def padded(matrix, kind, order):
        lines = matrix if order == "row" else matrix.T
        stored = np.full((len(lines), stride), 77, types[kind])
        stored[:, : lines.shape[1]] = lines
        return (stored.view("u4") >> 16).astype("u2") if kind == "bf16" else stored

    orders, lines = [*layouts.split("."), layouts[:3]], []
    held = [
        "{" + ", ".join(f"{name}{i}" for i in range(count)) + "}"
        for name, count in zip("abc", counts, strict=True)
    ]
    for name, order, kind, registers in zip("abc", orders, (source, source, sums), held, strict=True):
        lines.append(f".reg .b{64 if kind == 'f64' else 32} {name}<8>; ld.param.u64 %rd1, [p{name}];")
        lines.append(f"wmma.load.{name}.sync.aligned.{order}.{shape}.{kind} {registers}, [%rd1], {stride};")
    all_types = f"{sums}.{sums}" if source == "f16" else f"{sums}.{source}.{source}.{sums}"
    lines.append(f"wmma.mma.sync.aligned.{layouts}.{shape}.{all_types} {held[2]}, {', '.join(held)};")
    lines.append(f"wmma.store.d.sync.aligned.{orders[2]}.{shape}.{sums} [%rd1], {held[2]}, {stride};")
    body = " ".join(lines)
    text = f".entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {{ .reg .b64 %rd1; {body} ret; }}"
    inputs = [
        padded(*each).view("u1") for each in zip((a, b, c), (source, source, sums), orders, strict=True)
    ]
    found = launch(write_ptx(tmp_path, text), "k", *inputs, block=32, levels=("none", "baseline", "avx2"))[2]
    assert found.view(types[sums]).tolist() == padded(a @ b + c, sums, orders[2]).tolist()
