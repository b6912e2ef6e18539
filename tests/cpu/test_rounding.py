"""Every rounding mode and conversion, on seeded awkward values, beside MPFR."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from support.cpu import apply

# Exponent bits, fraction bits, and the bytes that hold them.
FORMATS = {"f16": (5, 10, 2), "bf16": (8, 7, 2), "f32": (8, 23, 4), "f64": (11, 52, 8)}
MODES = {"rn": gmpy2.RoundToNearest, "rz": gmpy2.RoundToZero, "rm": gmpy2.RoundDown, "rp": gmpy2.RoundUp}
INTEGERS = {
    f"{sign}{8 * size}": np.dtype(f"{kind}{size}") for sign, kind in ("uu", "si") for size in (1, 2, 4, 8)
}
OPERATIONS = {
    "add": (gmpy2.add, 2),
    "sub": (gmpy2.sub, 2),
    "mul": (gmpy2.mul, 2),
    "fma": (gmpy2.fma, 3),
    "div": (gmpy2.div, 2),
    "sqrt": (gmpy2.sqrt, 1),
    "rcp": (lambda a: gmpy2.div(1, a), 1),
}
COUNT = 3000


def awkward(name, seed):
    """Bits of values near each edge of each format, many with short fractions so that ties occur."""
    exponent_bits, fraction_bits, size = FORMATS[name]
    generator = np.random.default_rng(seed)
    bias = 2 ** (exponent_bits - 1) - 1
    centres = generator.choice([0, 0, 0, 7, 15, 31, 63, -14, -24, 127, -126, -149, bias, -bias], COUNT)
    exponents = np.clip(centres + bias + generator.integers(-2, 3, COUNT), 0, 2 * bias + 1).astype("u8")
    cut = generator.integers(0, fraction_bits + 1, COUNT).astype("u8")
    fractions = generator.integers(0, 2**fraction_bits, COUNT, dtype="u8") >> cut << cut
    fractions[::17] = 2**fraction_bits - 1
    tops = generator.integers(0, 2, COUNT, dtype="u8") << np.uint64(exponent_bits) | exponents
    return (tops << np.uint64(fraction_bits) | fractions).astype(f"u{size}")


def awkward_integers(name):
    generator = np.random.default_rng(5)
    bits = generator.integers(0, 2**64, COUNT, dtype="u8") >> generator.integers(0, 64, COUNT).astype("u8")
    return (
        bits << generator.integers(0, 64, COUNT).astype("u8") ^ generator.integers(0, 2, COUNT, dtype="u8")
    ).astype(INTEGERS[name])


def values_of(name, bits):
    with np.errstate(invalid="ignore"):
        return (
            (bits.astype("u4") << 16).view("f4") if name == "bf16" else bits.view(f"f{bits.itemsize}")
        ).astype("f8")


def rounded(name, mode, compute, *sources, has_subnormals=True):
    exponent_bits, fraction_bits, _ = FORMATS[name]
    top = 2 ** (exponent_bits - 1)
    exact = [[gmpy2.mpfr(value, 64) for value in source.tolist()] for source in sources]
    context = gmpy2.context(
        precision=fraction_bits + 1,
        emax=top,
        emin=3 - top - fraction_bits,
        subnormalize=has_subnormals,
        round=MODES[mode],
    )
    with gmpy2.local_context(context):
        results = [compute(*each) for each in zip(*exact, strict=True)]
    return np.array([float(result) for result in results])


def keep(value):
    return gmpy2.mul(value, 1)


def flushed(name, values):
    smallest = 2.0 ** (2 - 2 ** (FORMATS[name][0] - 1))
    return np.where(np.abs(values) < smallest, np.copysign(0, values), values)


def assert_same(found, wanted, *sources):
    wrong = ~(
        (np.isnan(found) & np.isnan(wanted)) | ((found == wanted) & (np.signbit(found) == np.signbit(wanted)))
    )
    assert not wrong.any(), [float(each[wrong][0]).hex() for each in (found, wanted, *sources)]


ARITHMETIC = [
    (operation, mode, name) for operation in OPERATIONS for mode in MODES for name in ("f32", "f64")
]
ARITHMETIC += [
    (operation, "rn", name) for operation in ("add", "sub", "mul", "fma") for name in ("f16", "bf16")
]


@pytest.mark.parametrize(("operation", "mode", "name"), ARITHMETIC)
def test_arithmetic_rounds_once(operation, mode, name, tmp_path):
    compute, count = OPERATIONS[operation]
    sources = [awkward(name, seed) for seed in range(count)]
    values = [values_of(name, source) for source in sources]

    def run(modifiers):
        instruction = f"{operation}.{mode}{modifiers}.{name} d, {', '.join('abc'[:count])}"
        levels = ("none",) if name == "f32" or mode != "rn" else ()  # other types leave a NaN's bits open
        return values_of(name, apply(tmp_path, instruction, sources[0].dtype, *sources, levels=levels))

    wanted = rounded(name, mode, compute, *values)
    assert_same(run(""), wanted, *values)
    if name in ("f16", "f32"):
        # A result that is flushed has first been rounded to full precision. See test_corner_cases.py.
        inputs = [flushed(name, each) for each in values]
        unflushed = rounded(name, mode, compute, *inputs, has_subnormals=False)
        assert_same(run(".ftz"), flushed(name, unflushed), *values)
    if name in ("f16", "f32") and count > 1 and operation != "div":
        assert_same(run(".sat"), np.where(wanted > 0, np.minimum(wanted, 1), 0), *values)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("to", "source"), [(to, source) for to in FORMATS for source in FORMATS if to != source]
)
def test_a_float_converts_to_a_float(to, source, mode, tmp_path):
    bits = awkward(source, 1)
    # ptxas takes no rounding where the result is exact, except from bf16.
    rounding = "" if FORMATS[to][2] > FORMATS[source][2] and source != "bf16" else f".{mode}"
    found = apply(tmp_path, f"cvt{rounding}.{to}.{source} d, a", f"u{FORMATS[to][2]}", bits)
    assert_same(
        values_of(to, found), rounded(to, mode, keep, values_of(source, bits)), values_of(source, bits)
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("source", INTEGERS)
@pytest.mark.parametrize("to", FORMATS)
def test_an_integer_converts_to_a_float(to, source, mode, tmp_path):
    numbers = awkward_integers(source)
    found = apply(tmp_path, f"cvt.{mode}.{to}.{source} d, a", f"u{FORMATS[to][2]}", numbers)
    assert_same(values_of(to, found), rounded(to, mode, keep, numbers), numbers)


@pytest.mark.parametrize(
    ("mode", "function"), [("rni", round), ("rzi", math.trunc), ("rmi", math.floor), ("rpi", math.ceil)]
)
@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("to", ["s8", "u16", "s32", "u32", "s64", "u64"])
def test_a_float_converts_to_an_integer_and_saturates(to, source, mode, function, tmp_path):
    bits = awkward(source, 2)
    bits = bits[~np.isnan(values_of(source, bits))]
    limits = np.iinfo(INTEGERS[to])
    whole = [
        function(Fraction(value)) if math.isfinite(value) else value
        for value in values_of(source, bits).tolist()
    ]
    found = apply(tmp_path, f"cvt.{mode}.{to}.{source} d, a", INTEGERS[to], bits)
    assert found.tolist() == [min(max(value, limits.min), limits.max) for value in whole]


@pytest.mark.parametrize(
    ("instruction", "result", "source", "wanted"),
    [
        ("cvt.rzi.s32.f32", "i4", "f4", 0),
        ("cvt.rzi.s64.f32", "i8", "f4", -(2**63)),
        ("cvt.rzi.s32.f64", "i4", "f8", -(2**31)),
    ],
)
def test_nan_converts_as_the_isa_says(instruction, result, source, wanted, tmp_path):
    assert apply(tmp_path, f"{instruction} d, a", result, np.array([np.nan], source)).tolist() == [wanted]


@pytest.mark.parametrize(
    ("name", "fraction_bits", "bias", "codes"), [("e4m3", 3, 7, 127), ("e5m2", 2, 15, 124)]
)
def test_eight_bit_floats_take_the_nearest_finite_code(name, fraction_bits, bias, codes, tmp_path):
    exponents, fractions = np.divmod(np.arange(codes), 2**fraction_bits)
    table = (fractions / 2**fraction_bits + (exponents > 0)) * 2.0 ** (np.maximum(exponents, 1) - bias)
    values = np.concatenate([table, (table[1:] + table[:-1]) / 2, table * 1.01, [1e9]]).astype("f4")
    wanted = [
        min(range(codes), key=lambda code, value=value: (abs(table[code] - value), code % 2))
        for value in values.tolist()
    ]
    packed = apply(tmp_path, f"cvt.rn.satfinite.{name}x2.f32 d, a, b", "u2", -values, values)
    assert packed.tolist() == [(code | 128) << 8 | code for code in wanted]
    assert (
        apply(tmp_path, f"cvt.rn.f16x2.{name}x2 d, a", "u4", packed).view("f2")[::2].tolist()
        == table[wanted].tolist()
    )


def test_tf32_rounds_ties_away_from_zero(tmp_path):
    values = np.array([1 + 2**-11, -1 - 2**-11, 1 + 2**-12], "f4")
    assert apply(tmp_path, "cvt.rna.tf32.f32 d, a", "f4", values).tolist() == [1 + 2**-10, -1 - 2**-10, 1]
