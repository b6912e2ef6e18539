"""Instructions beside Python's unbounded integers, and beside values worked out from the PTX ISA."""

import operator
import re

import numpy as np
import pytest
from check_mutations import read_samples, write_module
from support import ROOT, kernspect
from support.cpu import HOPPER, apply, fault, per_thread

TYPES = {f"{sign}{8 * size}": np.dtype(f"{kind}{size}") for sign, kind in ("uu", "si") for size in (2, 4, 8)}
EVERY_LEVEL = ("none", "baseline", "avx2")


def numbers(name, seed):
    generator = np.random.default_rng(seed)
    limits = np.iinfo(TYPES[name])
    edges = np.array(
        [
            0,
            1,
            2,
            15,
            31,
            32,
            33,
            63,
            64,
            limits.max,
            limits.max - 1,
            limits.min,
            limits.min + 1,
            -1 if limits.min else 7,
        ],
        TYPES[name],
    )
    return np.concatenate(
        [generator.choice(edges, 700), generator.integers(limits.min, limits.max, 300, TYPES[name])]
    )


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


INTEGER_OPERATIONS = {
    "add.T d, a, b": lambda a, b, c, bits: a + b,
    "sub.T d, a, b": lambda a, b, c, bits: a - b,
    "mul.lo.T d, a, b": lambda a, b, c, bits: a * b,
    "mul.hi.T d, a, b": lambda a, b, c, bits: a * b >> bits,
    "mad.lo.T d, a, b, c": lambda a, b, c, bits: a * b + c,
    "mad.hi.T d, a, b, c": lambda a, b, c, bits: (a * b >> bits) + c,
    "min.T d, a, b": lambda a, b, c, bits: min(a, b),
    "max.T d, a, b": lambda a, b, c, bits: max(a, b),
    "sad.T d, a, b, c": lambda a, b, c, bits: abs(a - b) + c,
    "or.B b, b, 1; div.T d, a, b": lambda a, b, c, bits: quotient(a, b | 1),
    "or.B b, b, 1; rem.T d, a, b": lambda a, b, c, bits: a - quotient(a, b | 1) * (b | 1),
    "xor.B d, a, b; not.B d, d; and.B d, d, c": lambda a, b, c, bits: ~(a ^ b) & c,
    "cvt.u32.T %r2, b; shl.B d, a, %r2": lambda a, b, c, bits: a << min(b % 2**32, bits),
    "cvt.u32.T %r2, b; shr.T d, a, %r2": lambda a, b, c, bits: a >> min(b % 2**32, bits),
    **{
        f"setp.{name}.T %p2, a, b; selp.T d, c, 0, %p2": lambda a, b, c, bits, name=name: (
            c * getattr(operator, name)(a, b)
        )
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
    },
}


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("pattern", INTEGER_OPERATIONS)
def test_integer_arithmetic_wraps(pattern, name, tmp_path):
    bits = int(name[1:])
    sources = [numbers(name, seed) for seed in range(3)]
    found = apply(
        tmp_path,
        pattern.replace("T", name).replace("B", f"b{bits}"),
        f"u{bits // 8}",
        *sources,
        levels=EVERY_LEVEL,
    )
    assert found.tolist() == [
        INTEGER_OPERATIONS[pattern](*each, bits) % 2**bits
        for each in zip(*(s.tolist() for s in sources), strict=True)
    ]


@pytest.mark.parametrize("name", ["u16", "s16", "u32", "s32"])
def test_a_wide_product_is_exact(name, tmp_path):
    a, b = numbers(name, 0), numbers(name, 1)
    wide = f"{a.dtype.kind}{2 * a.itemsize}"
    assert (
        apply(tmp_path, f"mul.wide.{name} d, a, b", wide, a, b, levels=EVERY_LEVEL).tolist()
        == (a.astype(wide) * b).tolist()
    )


@pytest.mark.parametrize("to", TYPES)
@pytest.mark.parametrize("source", TYPES)
def test_integer_conversions_cut_or_saturate(to, source, tmp_path):
    values, limits = numbers(source, 0), np.iinfo(TYPES[to])
    assert (
        apply(tmp_path, f"cvt.{to}.{source} d, a", TYPES[to], values).tolist()
        == values.astype(TYPES[to]).tolist()
    )
    clamped = [min(max(value, limits.min), limits.max) for value in values.tolist()]
    if not np.can_cast(TYPES[source], TYPES[to]):  # ptxas refuses .sat where every value fits.
        assert apply(tmp_path, f"cvt.sat.{to}.{source} d, a", TYPES[to], values).tolist() == clamped


@pytest.mark.parametrize("size", [2, 4, 8])
@pytest.mark.parametrize(
    "name", ["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu"]
)
def test_float_comparisons_are_ordered_or_not(name, size, tmp_path):
    a, b = (
        each.ravel() for each in np.meshgrid(*[np.array([np.nan, -np.inf, -1, -0.0, 0, 2], f"f{size}")] * 2)
    )
    wanted = np.where(np.isnan(a) | np.isnan(b), name.endswith("u"), getattr(operator, name[:2])(a, b))
    found = apply(
        tmp_path, f"setp.{name}.f{8 * size} %p2, a, b; selp.u32 d, 1, 0, %p2", "u4", a, b, levels=EVERY_LEVEL
    )
    assert found.tolist() == wanted.tolist()


def test_carry_chains_span_words(tmp_path):
    a, b = numbers("u64", 0), numbers("u64", 1)
    split, join = "mov.b64 {%r2, %r3}, a; mov.b64 {%r4, %r5}, b;", "mov.b64 d, {%r6, %r7}"
    for chain, wanted in [
        ("add.cc.u32 %r6, %r2, %r4; addc.u32 %r7, %r3, %r5;", a + b),
        ("sub.cc.u32 %r6, %r2, %r4; subc.u32 %r7, %r3, %r5;", a - b),
        (
            "mad.lo.cc.u32 %r6, %r2, %r3, %r4; madc.hi.u32 %r7, %r2, %r3, %r5;",
            (a % np.uint64(2**32)) * (a >> np.uint64(32)) + b,
        ),
    ]:
        assert apply(tmp_path, split + chain + join, "u8", a, b).tolist() == wanted.tolist()


def on_registers(instruction, *values):
    moves = "".join(f"mov.b32 %r{index}, {value}; " for index, value in enumerate(values, start=2))
    return f"{moves}{instruction} %r1, %r2, %r3, %r4;"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("bfe.s32 %r1, 0x00000f00, 8, 4;", 0xFFFFFFFF),
        ("bfe.s32 %r1, 0x80000000, 40, 4;", 0xFFFFFFFF),
        ("bfe.u32 %r1, 0xf0000000, 28, 200;", 0xF),
        ("bfe.s32 %r1, -1, 4, 0;", 0),
        ("bfi.b32 %r1, 0xff, 0x12345678, 28, 8;", 0xF2345678),
        ("bfind.s32 %r1, -9;", 3),
        ("bfind.u32 %r1, 0;", 0xFFFFFFFF),
        ("bfind.shiftamt.u64 %r1, 1;", 63),
        ("clz.b64 %r1, 0;", 64),
        ("brev.b32 %r1, 0x0000000b;", 0xD0000000),
        ("fns.b32 %r1, 0xaaaaaaaa, 3, 2;", 5),
        ("fns.b32 %r1, 0xaaaaaaaa, 2, -1;", 1),
        ("fns.b32 %r1, 0xaaaaaaaa, 2, 0;", 0xFFFFFFFF),
        ("bmsk.clamp.b32 %r1, 28, 99;", 0xF0000000),
        ("bmsk.wrap.b32 %r1, 33, 34;", 6),
        ("szext.wrap.s32 %r1, 0x80, 8;", 0xFFFFFF80),
        ("szext.clamp.u32 %r1, 0xdeadbeef, 40;", 0xDEADBEEF),
        ("lop3.b32 %r1, 0xf0, 0xcc, 0xaa, 0x1e;", 0x1E),
        ("prmt.b32 %r1, 0x33221180, 0x77665544, 0x8741;", 0xFF774411),
        ("prmt.b32.f4e %r1, 0x33221100, 0x77665544, 1;", 0x44332211),
        ("prmt.b32.b4e %r1, 0x33221100, 0x77665544, 1;", 0x66770011),
        ("prmt.b32.ecl %r1, 0x33221100, 0x77665544, 2;", 0x33222222),
        ("shf.l.clamp.b32 %r1, 0x12345678, 0x9abcdef0, 40;", 0x12345678),
        ("shf.r.wrap.b32 %r1, 0x12345678, 0x9abcdef0, 40;", 0xF0123456),
        ("mul24.hi.s32 %r1, 0x00800000, 0x00010000;", 0xFF800000),
        ("mad.hi.sat.s32 %r1, 0x7fffffff, 0x7fffffff, 0x7fffffff;", 0x7FFFFFFF),
        ("sub.sat.s32 %r1, 0x80000000, 1;", 0x80000000),
        ("dp4a.u32.s32 %r1, 0xff010203, 0xff020202, 1000;", 1000 - 255 + 12),
        ("dp2a.hi.s32.u32 %r1, 0xffff0002, 0x0305ffff, 0;", 7),
        ("cvt.pack.sat.s16.s32 %r1, 70000, -70000;", 0x7FFF8000),
        ("cvt.pack.sat.u4.s32.b32 %r1, 99, -1, 0xabc;", 0xABCF0),
        ("slct.u32.f32 %r1, 1, 2, 0f80000000;", 1),
        ("set.lt.f32.s32 %r1, -1, 0;", 0x3F800000),
        ("cnot.b32 %r1, 0;", 1),
        ("min.f32 %r1, 0f00000000, 0f80000000;", 0x80000000),
        ("max.f32 %r1, 0f7fc00000, 0f3f800000;", 0x3F800000),
        ("max.NaN.f32 %r1, 0f7fc00000, 0f3f800000;", 0x7FFFFFFF),
        ("max.xorsign.abs.f32 %r1, -3.0, 2.0;", 0xC0400000),
        ("copysign.f32 %r1, -1.0, 2.0;", 0xC0000000),
        ("div.approx.f32 %r1, 0f7f000000, 0f7f000000;", 0),
        ("cvt.sat.f32.f32 %r1, 0f7fc00000;", 0),
        ("cvt.rmi.f32.f32 %r1, -0.5;", 0xBF800000),
        ("cvt.rn.relu.f16x2.f32 %r1, 1.0, -1.0;", 0x3C000000),
        ("testp.subnormal.f32 %p1, 0f00000001; selp.u32 %r1, 1, 0, %p1;", 1),
        ("setp.lt.xor.s32 %p1|%p2, 1, 2, 1; selp.u32 %r1, 1, 0, %p1; @%p2 add.u32 %r1, %r1, 2;", 2),
        ("mov.b32 %r2, 0x0000ff00; vadd.s32.s32.u32.sat %r1.b1, %r2.b1, %r2.h0, 0x11223344;", 0x11227F44),
        (on_registers("vabsdiff4.u32.u32.u32.add", 0x01FF0305, 0x02000503, 100), 100 + 1 + 255 + 2 + 2),
        (on_registers("vsub2.u32.u32.u32.sat", 0x00050001, 0x00020002, 0), 0x00030000),
        (on_registers("vset4.s32.s32.lt", 0xFF000100, 0x00000001, 0), 0x01000001),
        ("mov.b32 %r2, 3; vmad.s32.s32.s32 %r1, -%r2, %r2, 10;", 1),
        (".reg .b128 q; mov.b128 q, {1, 2}; mov.b128 {%rd1, %rd2}, q; cvt.u32.u64 %r1, %rd2;", 2),
        ("mov.u32 %r2, 264; bfe.u32 %r1, 0x1200, %r2, 8;", 0x12),
        ("mov.u32 %r1, %lanemask_ge;", 0xFFFFFFFF),
    ],
)
def test_an_instruction_gives_what_the_isa_describes(text, wanted, tmp_path):
    assert hex(per_thread(tmp_path, text, threads=1, header=HOPPER)[0]) == hex(wanted)


@pytest.mark.parametrize("space", ["global", "shared"])
@pytest.mark.parametrize(
    ("operation", "wanted"),
    [
        ("add.u32 %r2, [W], %r0", 7 + 496),
        ("max.s32 %r2, [W], %r0", 31),
        ("min.u32 %r2, [W], %r0", 0),
        ("xor.b32 %r2, [W], %r0", 7),
        ("inc.u32 %r2, [W], 9", (7 + 32) % 10),
        ("dec.u32 %r2, [W], 9", (7 - 32) % 10),
        ("cas.b32 %r2, [W], %r0, 100", 100),
    ],
)
def test_atomics_apply_every_lane(operation, wanted, space, tmp_path):
    body = (
        f"st.{space}.u32 [W], 7; bar.sync 0; atom.{space}.{operation}; bar.sync 0; ld.{space}.u32 %r1, [W];"
    )
    assert per_thread(tmp_path, body, before=f".{space} .u32 W;") == [wanted] * 32


@pytest.mark.parametrize("size", [1, 2, 4, 8])
@pytest.mark.parametrize(
    "index", ["%r0", "5", "%r5", "%r6"], ids=["consecutive", "uniform", "reversed", "strided"]
)
def test_every_access_pattern_moves_the_right_bytes(index, size, tmp_path):
    bits, held = 8 * size, "%rd3" if size == 8 else "%r1"
    body = f"""sub.u32 %r5, 74, %r0; mul.lo.u32 %r6, %r0, 3; rem.u32 %r6, %r6, 75; mov.u32 %r2, s;
      sub.u32 %r1, 0, %r0; cvt.s64.s32 %rd3, %r1; mad.lo.u32 %r3, %r0, {size}, %r2;
      st.shared.s{bits} [%r3], {held}; bar.sync 0;
      mad.lo.u32 %r3, {index}, {size}, %r2; ld.shared.s{bits} {held}, [%r3];
      {"cvt.u32.u64 %r1, %rd3;" * (size == 8)} neg.s32 %r1, %r1;"""
    wanted = {
        "%r0": range(75),
        "5": [5] * 75,
        "%r5": range(74, -1, -1),
        "%r6": [3 * i % 75 for i in range(75)],
    }[index]
    assert per_thread(
        tmp_path, body, 75, before=f".shared .align 8 .b8 s[{75 * size}];", levels=EVERY_LEVEL
    ) == list(wanted)


def test_the_table_and_the_device_agree_on_what_is_refused(tmp_path):
    table = (ROOT / "src/ptx/opcodes.def").read_text()
    families = dict(re.findall(r'^OPCODE\(\w+, "([\w.]+)".*, (\w+)\)$', table, re.M))
    samples = {sample.opcode(): sample for sample in reversed(read_samples())}
    assert len(families) > 150
    for name in families.keys() - {"bra", "brx.idx"}:  # Their samples are endless loops.
        write_module(tmp_path / "k.ptx", {0: samples[name]})
        words = ["run", tmp_path / "k.ptx", "k0", "--device", "cpu", "--grid", 1, "--block", 32, 0]
        message = kernspect(*words, "--timeout", 5, code=None).stderr
        is_refused = f"does not support '{'.'.join(samples[name].words)}'\n" in message
        assert is_refused == (families[name] == "None"), (name, message)


def test_what_only_ptxas_tolerates_is_valid_but_does_not_run(tmp_path):
    assert "the PTX ISA does not say what it does" in fault(tmp_path, "atom.and.b32 %r1, [%rd0], 1, 2;")
    kernspect("check", tmp_path / "k.ptx")
