"""Questions about tensor cores. See support/questions.py for the notation.

Fragments are compared register by register, so an answer covers their layout as well as the arithmetic.
"""

import itertools
import re

# The register that holds factors of each type, and how many of them.
FACTORS = {
    "f16": ("f16x2", 2),
    "bf16": ("bf16x2", 2),
    "tf32": ("f32", 1),
    "e4m3": ("e4m3x4", 4),
    "e5m2": ("e5m2x4", 4),
}
# The moods of A, B and C: ordinary, with infinities and NaNs, near underflow, and near overflow.
MOODS = [
    ("plain", "plain", "plain"),
    ("odd", "odd", "odd"),
    ("tiny", "large", "tiny"),
    ("small", "small", "tiny"),
    ("large", "large", "large"),
]
SYNC = "sync.aligned"


def sums_of(kind, mood, count):
    return f"f16x2/{mood}*{count // 2}" if kind == "f16" else f"{kind}/{mood}*{count}"


def float_kinds():
    for kind, sums, moods in itertools.product(FACTORS, ("f32", "f16"), MOODS):
        held, packed = FACTORS[kind]
        yield kind, sums, packed, f"{held}/{moods[0]}", f"{held}/{moods[1]}", moods[2]


def warp_products():
    for kind, sums, packed, a, b, mood in float_kinds():
        c, types = sums_of(sums, mood, 4), f"row.col.{sums}.{kind}.{kind}.{sums}"
        for size in (1, 2):
            depth, given = 4 * size * packed, f"{types} <={c}>, <{a}*{2 * size}>"
            sparse = f"<{b}*{2 * size}>, <{c}>, <places{'/pairs' * (packed == 1)}>, {int(packed < 4)}"
            yield f"mma.{SYNC}.m16n8k{depth}.{given}, <{b}*{size}>, <{c}>"
            yield f"mma.sp::ordered_metadata.{SYNC}.m16n8k{2 * depth}.{given}, {sparse}"
    for mood, (shape, a, b, c) in itertools.product(
        ("plain", "odd"),
        (("m8n8k4", 1, 1, 2), ("m16n8k4", 2, 1, 4), ("m16n8k8", 4, 2, 4), ("m16n8k16", 8, 4, 4)),
    ):
        f = f"f64/{mood}"
        yield f"mma.{SYNC}.{shape}.row.col.f64.f64.f64.f64 <={f}*{c}>, <{f}*{a}>, <{f}*{b}>, <{f}*{c}>"
    for layout in ("row.col", "col.row"):
        yield f"mma.{SYNC}.m8n8k4.{layout}.f32.f16.f16.f32 <=f32/plain*8>, " + (
            "<f16x2/plain*2>, <f16x2/plain*2>, <f32/plain*8>"
        )


def integer_products():
    for (bits, depth), a, b, limit in itertools.product(((8, 16), (4, 32)), "us", "us", ("", ".satfinite")):
        types = f"row.col{limit}.s32.{a}{bits}.{b}{bits}.s32"
        yield f"mma.{SYNC}.m8n8k{depth}.{types} <=s32*2>, <u32*1>, <u32*1>, <s32*2>"
        yield f"mma.{SYNC}.m16n8k{2 * depth}.{types} <=s32*4>, <u32*4>, <u32*2>, <s32*4>"
        yield f"mma.sp.{SYNC}.m16n8k{4 * depth}.{types} <=s32*4>, <u32*4>, <u32*4>, <s32*4>, <places>, 0"
    for logic in ("and", "xor"):
        yield f"mma.{SYNC}.m16n8k256.row.col.s32.b1.b1.s32.{logic}.popc <=s32*4>, <u32*4>, <u32*2>, <s32*4>"


def filled(kind, quarters=4, start=0):
    """Each step fills 2 KiB of the tile."""
    stores = "".join(f"st.shared.v4.b32 [own+{start + 2048 * i}], <{kind}*4>; " for i in range(quarters))
    return f"bar.sync 0; {stores}fence.proxy.async; bar.sync 0; "


def descriptor(name, offset, leading, stride, swizzle=0):
    fields = leading >> 4 << 16 | stride >> 4 << 32 | swizzle << 62
    return (
        f".reg .b64 {name}; add.u32 word, tile, {offset}; shr.u32 word, word, 4; cvt.u64.u32 {name}, word; "
        f"or.b64 {name}, {name}, {fields:#x}; "
    )


def group_product(setup, text):
    waiting = f"wgmma.commit_group.{SYNC}; wgmma.wait_group.{SYNC} 0"
    return f"{setup}wgmma.fence.{SYNC}; wgmma.mma_async{text}; {waiting}"


def group_products():
    for kind, sums, packed, a, b, mood in float_kinds():
        setup, c = filled(b, 1) + descriptor("b", 0, 128, 512), sums_of(sums, mood, 4)
        rest = "1, 1, 1" + ", 0" * (packed == 2)
        yield group_product(
            setup, f".{SYNC}.m64n8k{8 * packed}.{sums}.{kind}.{kind} <+{c}>, <{a}*4>, b, {rest}"
        )
        metadata = f"<places{'/pairs' * (packed == 1)}>, 0"
        shape = f"m64n8k{16 * packed}.{sums}.{kind}.{kind}"
        yield group_product(setup, f".sp.{SYNC}.{shape} <+{c}>, <{a}*4>, b, {metadata}, {rest}")
    for types in ("s32.s8.u8", "satfinite.s32.s8.s8"):
        setup = filled("u32", 1) + descriptor("b", 0, 128, 256)
        yield group_product(setup, f".{SYNC}.m64n8k32.{types} <+s32*4>, <u32*4>, b, 1")
    for swizzle, transposes, offset in itertools.product(range(4), ("0, 0", "1, 1"), (0, 32)):
        stride = (256, 1024, 512, 256)[swizzle]
        leading = 2048 if swizzle else 128
        setup = filled("f16x2/plain", 8) + descriptor("a", offset, leading, stride, swizzle)
        setup += descriptor("b", 8192 + offset, leading, stride, swizzle)
        yield group_product(
            setup, f".{SYNC}.m64n16k16.f32.f16.f16 <+f32/plain*8>, a, b, 1, -1, 1, {transposes}"
        )


def transfers():
    row = "and.b32 word, thread, 96; mad.lo.u32 word, word, 64, tile; "
    for count, turn in itertools.product((1, 2, 4), ("", ".trans")):
        shape = f"{SYNC}.m8n8.x{count}{turn}.shared.b16"
        yield filled("u32", 1) + f"ldmatrix.{shape} <=u32*{count}>, [own]"
        yield (
            filled("u32", 1)
            + f"stmatrix.{shape} [own], <u32*{count}>; bar.sync 0; ld.shared.v4.b32 <=u32*4>, [own]"
        )
    yield f"movmatrix.{SYNC}.m8n8.trans.b16 <=u32>, <u32>"
    # The PTX ISA leaves the layout of these fragments open, but programs have come to rely on it.
    fragments = {
        "m16n16k16": "a.f16*8 b.f16*8 a.bf16*4 b.bf16*4 a.s8*2 b.s8*2 c.f32*8 c.f16*4",
        "m32n8k16": "a.f16*8 b.f16*8 a.bf16*8 b.bf16*2 a.s8*4 b.s8*1 c.f32*8 c.f16*4",
        "m8n32k16": "a.f16*8 b.f16*8 a.bf16*2 b.bf16*8 a.s8*1 b.s8*4 c.f32*8 c.f16*4",
        "m16n16k8": "a.tf32*4 b.tf32*4 c.f32*8",
    }
    for (shape, each), layout in itertools.product(fragments.items(), ("row", "col")):
        for fragment in each.split():
            part, kind, count = fragment.replace("*", ".").split(".")
            yield (
                filled("u32")
                + row
                + f"wmma.load.{part}.{SYNC}.{layout}.{shape}.shared.{kind} <=u32*{count}>, [word]"
            )


def whole_fragment_products():
    for shape, (kind, sums) in itertools.product(
        ("m16n16k16", "m32n8k16", "m8n32k16"),
        (("bf16", "f32"), ("s8", "s32"), ("f16", "f32"), ("f16", "f16")),
    ):
        m, n = (int(side) for side in re.findall(r"\d+", shape)[:2])
        held, c = ("u32", "s32*8") if kind == "s8" else (f"{kind}x2/plain", sums_of(sums, "plain", 8))
        a, b = (8 if kind == "f16" else side // (8 if kind == "s8" else 4) for side in (m, n))
        types = f"{sums}.{sums}" if kind == "f16" else f"{sums}.{kind}.{kind}.{sums}"
        yield f"wmma.mma.{SYNC}.row.col.{shape}.{types} <={c}>, <{held}*{a}>, <{held}*{b}>, <{c}>"
    f = "f32/plain"
    yield f"wmma.mma.{SYNC}.row.col.m16n16k8.f32.tf32.tf32.f32 <={f}*8>, <{f}*4>, <{f}*4>, <{f}*8>"


TOPICS = {
    "products": [*warp_products(), *integer_products(), *whole_fragment_products()],
    "group_products": list(group_products()),
    "fragments": list(transfers()),
}
