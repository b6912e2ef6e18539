"""The arithmetic of tensor cores, against what Khattak and Mikaitis measured on real GPUs.

The layouts of fragments are those of the PTX ISA, section 9.7.14.
"""

import numpy as np
import pytest
from support import ptxas, shared_folder, write_ptx
from support.cpu import launch

GROUP, QUAD = np.divmod(np.arange(32), 4)
TARGETS = {"A100": "80", "L40S": "89", "H100": "90a", "B200": "100a", "sm_120": "120a"}
NARROW = {"e4m3": (4, 3), "e5m2": (5, 2), "e2m3": (2, 3), "e3m2": (3, 2), "e2m1": (2, 1)}
MEASURED = [
    (gpu, kind)
    for gpu in ("A100", "Ada", "H100", "B200")
    for kind in ("fp16", "bf16", "tf32", "E4M3", "E5M2")[: 3 if gpu == "A100" else 5]
]


def values_of(kind):
    """The value of each code without a sign. Those of infinity and NaN are never asked for."""
    exponent_bits, fraction_bits = NARROW[kind]
    exponent, fraction = np.divmod(np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits)
    scale = 2.0 ** (np.maximum(exponent, 1) + 1 - 2 ** (exponent_bits - 1))
    return scale * ((exponent > 0) + fraction / 2**fraction_bits)


def encode(values, kind):
    if kind in NARROW:
        codes = np.searchsorted(values_of(kind), abs(values))
        assert (values_of(kind)[codes] == abs(values)).all()
        return (codes | (values < 0) << sum(NARROW[kind])).astype("u1")
    if kind == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    return values.astype("f2" if kind == "f16" else "f4")


def words(matrix):
    return np.ascontiguousarray(matrix).view("u4")


def rows_fragment(matrices):
    """For A of 16 rows, or for sums of f16."""
    cells = words(matrices)
    steps = range(cells.shape[2] // 4)
    return np.stack([cells[:, GROUP + row, QUAD + 4 * step] for step in steps for row in (0, 8)], axis=2)


def columns_fragment(matrices):
    """For B, which is given by its 8 columns."""
    cells = words(matrices)
    return np.stack([cells[:, GROUP, QUAD + 4 * step] for step in range(cells.shape[2] // 4)], axis=2)


def sums_fragment(matrices):
    if matrices.itemsize == 2:
        return rows_fragment(matrices)
    return np.stack([words(matrices)[:, GROUP + i // 2 * 8, 2 * QUAD + i % 2] for i in range(4)], axis=2)


def run(folder, gpu, code, **fragments):
    """Each fragment has a row for each block and lane, and `code` names it in braces. Returns `c`."""
    blocks, lanes, _ = fragments["c"].shape
    lines, names = [f"mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, {lanes}, t;"], {}
    for name, fragment in fragments.items():
        held = [f"{name}{i}" for i in range(fragment.shape[2])]
        names[name] = "{" + ", ".join(held) + "}"
        lines.append(
            f".reg .b32 {name}<{len(held)}>; .reg .b64 at_{name}; ld.param.u64 at_{name}, [p{name}];"
        )
        lines.append(f"mad.wide.u32 at_{name}, i, {4 * len(held)}, at_{name};")
        lines += [f"ld.b32 {each}, [at_{name}+{4 * i}];" for i, each in enumerate(held)]
    lines += [
        code.format(**names),
        *(f"st.b32 [at_c+{4 * i}], c{i};" for i in range(fragments["c"].shape[2])),
    ]
    parameters = ", ".join(f".param .u64 p{name}" for name in fragments)
    text = f".entry k({parameters}) {{ .reg .b32 i, t;\n" + "\n".join(lines) + "\nret; }"
    path = write_ptx(folder, text, header=f".version 8.7\n.target sm_{TARGETS[gpu]}\n.address_size 64\n")
    assert (compiled := ptxas(path, f"sm_{TARGETS[gpu]}")).returncode == 0, compiled.stderr
    arrays = [np.ascontiguousarray(each).view("u1") for each in fragments.values()]
    results = launch(
        path, "k", *arrays, grid=blocks, block=lanes, flags=["--gpu", gpu], levels=("none", "avx2")
    )
    return results[list(fragments).index("c")].view("u4")


def in_corner(rows, shape):
    matrices = np.zeros((len(rows), *shape), rows.dtype)
    matrices[:, 0, : rows.shape[1]] = rows
    return matrices


def by_mma(folder, gpu, kind, a, b, c):
    depth, sums = 32 // a.itemsize, f"f{8 * c.itemsize}"
    return run(
        folder,
        gpu,
        f"mma.sync.aligned.m16n8k{depth}.row.col.{sums}.{kind}.{kind}.{sums} {{c}}, {{a}}, {{b}}, {{c}};",
        a=rows_fragment(in_corner(a, (16, depth))),
        b=columns_fragment(in_corner(b, (8, depth))),
        c=sums_fragment(in_corner(c[:, None], (16, 8))),
    )


def by_wgmma(folder, kind, a, b):
    """Its addend is zero. The first 64 threads put B into two core matrices."""
    code = f""".shared .align 128 .b32 tile[128]; .reg .b32 at; .reg .b64 described;
        mov.u32 at, tile; cvt.u64.u32 described, at; shr.u64 described, described, 4;
        or.b64 described, described, 0x80000; mad.lo.u32 at, t, 4, at; st.shared.b32 [at], b0;
        fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k32.f32.{kind}.{kind} {{c}}, {{a}}, described, 0, 1, 1;
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    cores = np.zeros((len(b), 128, 1), "u4")
    cores[:, [0, 1, 2, 3, 32, 33, 34, 35], 0] = words(b)
    rows = np.tile(rows_fragment(in_corner(a, (16, 32))), (1, 4, 1))
    return run(folder, "H100", code, a=rows, b=cores, c=np.ones_like(rows))


@pytest.mark.parametrize(("gpu", "kind"), MEASURED)
def test_every_measured_result_matches_to_the_bit(gpu, kind, tmp_path):
    data = np.load(shared_folder("cases", "tensor-cores") / f"{gpu}_{kind}.npz")
    gpu, kind = gpu.replace("Ada", "L40S"), kind.lower().replace("fp", "f")
    a, b = encode(data["a"], kind), encode(data["b"], kind)
    assert len(a) >= 1000
    for name, sums in (("d_fp32", "f4"), ("d_fp16", "f2")):
        if name not in data:
            continue
        if (gpu, name) == ("H100", "d_fp32") and kind in NARROW:
            found = by_wgmma(tmp_path, kind, a, b)
        else:
            found = by_mma(tmp_path, gpu, kind, a, b, data["c"].astype(sums))
        np.testing.assert_array_equal(found.view(sums)[:, 0, 0], data[name])


def small_values(seed, *shape):
    """Every type holds these, and their sums are exact."""
    return np.random.default_rng(seed).choice([-3, -1.5, -1, 0, 0.5, 1, 2], (4, *shape))


def expected(a, b, c):
    return sums_fragment((a @ b.transpose(0, 2, 1) + c).astype("f4")).tolist()


@pytest.mark.parametrize("selector", [0, 1])
def test_a_sparse_product(selector, tmp_path):
    kept, b, c = small_values(1, 16, 16), small_values(2, 8, 32), small_values(3, 16, 8)
    places = np.sort(np.random.default_rng(4).random((4, 16, 8, 4)).argsort()[..., :2])
    a = np.zeros((4, 16, 8, 4))
    np.put_along_axis(a, places, kept.reshape(places.shape), 3)
    halves = (places.reshape(4, 16, 2, 8) << 2 * np.arange(8)).sum(3)
    metadata = (halves[:, GROUP, QUAD % 2] | halves[:, GROUP + 8, QUAD % 2] << 16) * (selector == QUAD // 2)
    found = run(
        tmp_path,
        "A100",
        "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 "
        f"{{c}}, {{a}}, {{b}}, {{c}}, m0, {selector};",
        a=rows_fragment(encode(kept, "f16")),
        b=columns_fragment(encode(b, "f16")),
        c=sums_fragment(c.astype("f4")),
        m=metadata[..., None].astype("u4"),
    )
    assert found.tolist() == expected(a.reshape(4, 16, 32), b, c)


@pytest.mark.parametrize("kind", NARROW)
def test_a_product_with_a_scale_for_each_line(kind, tmp_path):
    a, b, c = small_values(1, 16, 32), small_values(2, 8, 32), small_values(3, 16, 8)
    powers = np.random.default_rng(4).integers(-2, 3, (4, 24))
    lines = np.stack([GROUP + QUAD % 2 * 8, 16 + GROUP], axis=1)
    found = run(
        tmp_path,
        "sm_120",
        f"mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.{kind}.e4m3.f32.ue8m0 "
        "{c}, {a}, {b}, {c}, {{s0}}, {{1, 0}}, s1, {{0, 2}};",
        a=rows_fragment(encode(a, kind) << (2 if kind == "e2m1" else 0)),
        b=columns_fragment(encode(b, "e4m3")),
        c=sums_fragment(c.astype("f4")),
        s=((powers[:, lines] + 127 << [8, 0]) * np.stack([QUAD < 2, QUAD == 2], axis=1)).astype("u4"),
    )
    scales = 2.0 ** powers[..., None]
    assert found.tolist() == expected(a * scales[:, :16], b * scales[:, 16:], c)
