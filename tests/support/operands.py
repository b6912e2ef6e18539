"""Operands of each PTX type, which are the same on every machine and with every version of NumPy.

The answers of a real GPU are kept only as digests, so a change to these values needs a GPU to answer again.
"""

import functools
import hashlib

import numpy as np

LANES = 2048
DEPTH = 16  # The number of different operands of one type that an instruction can have.
FLOATS = {  # The bits of the exponent and of the fraction.
    "f64": (11, 52),
    "f32": (8, 23),
    "f16": (5, 10),
    "bf16": (8, 7),
    "e4m3": (4, 3),
    "e5m2": (5, 2),
}


def noise(seed, count=LANES):
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(8 * count), "u8").tolist()


def float_edges(kind):
    """Sixteen values: zero, the least and the greatest subnormal, one, the greatest, infinity and NaNs."""
    exponent, fraction = FLOATS[kind]
    infinity, one = (1 << exponent) - 1 << fraction, (1 << exponent - 1) - 1 << fraction
    edges = [
        0,
        1,
        (1 << fraction) - 1,
        one,
        infinity - 1,
        infinity,
        infinity + 1,
        infinity | 3 << fraction - 2,
    ]
    return edges + [edge | 1 << exponent + fraction for edge in edges]


def float_near(kind, power, bits, kept=64):
    """A value near 2**power, with only the first `kept` bits of its fraction, which makes ties likely."""
    exponent, fraction = FLOATS[kind]
    biased = min(max(power + (1 << exponent - 1) - 1, 0), (1 << exponent) - 2)
    dropped = max(fraction - kept, 0)
    digits = bits % (1 << fraction) >> dropped << dropped
    return (bits >> 63) << exponent + fraction | biased << fraction | digits


def any_float(kind, choice, bits):
    width = 1 + sum(FLOATS[kind])
    limits = [-1022, -149, -126, -63, -24, -14, -7, 7, 15, 24, 31, 63, 127, 1023]
    way, choice = choice % 8, choice // 8
    if way == 0:
        return float_edges(kind)[choice % 16]
    if way == 1:
        return bits % (1 << width)
    if way in (2, 3):
        return float_near(kind, limits[choice % 14] + choice // 14 % 4 - 2, bits, choice // 56 % 40)
    if way == 4:
        return float_near(kind, limits[choice % 14] - 1, bits | (1 << 62) - 1 - choice // 14 % 2)
    return float_near(kind, choice % 14 - 5, bits, choice // 14 % 60)


def factor(kind, mood, choice, bits):
    """For a product of matrices, in which one odd value spoils a whole row."""
    if mood == "odd" and choice % 61 == 0:
        return float_edges(kind)[choice // 61 % 16]
    bias = (1 << FLOATS[kind][0] - 1) - 1
    centre = {"tiny": -bias, "small": -bias // 2 - 4, "large": bias // 2 - 1}.get(mood, 0)
    return float_near(kind, centre + choice // 61 % 9 - 5, bits)


def integer_edges(width):
    top = 1 << width - 1
    return [
        0,
        1,
        2,
        3,
        7,
        31,
        32,
        33,
        64,
        top // 2,
        top - 1,
        top,
        top + 1,
        2 * top - 3,
        2 * top - 2,
        2 * top - 1,
    ]


def any_integer(width, choice, bits):
    if choice % 4 == 0:
        return integer_edges(width)[choice // 4 % 16] % (1 << width)
    value = bits % (1 << width) >> (choice // 8 % width if choice % 4 > 1 else 0)
    return (-value if choice & 4 else value) % (1 << width)


def width_of(kind):
    base, _, count = kind.partition("/")[0].partition("x")
    if base in ("pred", "amount", "places"):
        return 32
    return (1 + sum(FLOATS[base]) if base in FLOATS else int(base[1:])) * int(count or 1)


def sparse_places(bits, choices):
    """The metadata of a sparse matrix: for each four elements, the two that are there."""
    return sum(choices[(bits >> 8 * i) % 256 % len(choices)] << 4 * i for i in range(8))


@functools.cache
def operand(kind, index, part=0):
    """The value in each lane. `kind` is a type such as f16x2, or one with a mood, such as f16/odd."""
    name, _, mood = kind.partition("/")
    base, _, count = name.partition("x")
    width = width_of(base)
    if count:
        parts = [operand(kind.replace(name, base), index, n + 1) for n in range(int(count))]
        return [sum(each << n * width for n, each in enumerate(lane)) for lane in zip(*parts, strict=True)]
    draws = list(zip(*(noise(f"{kind} {index} {part} {use}") for use in ("choice", "bits")), strict=True))
    if base == "places":
        return [sparse_places(bits, (4, 14) if mood else (4, 8, 12, 9, 13, 14)) for _, bits in draws]
    if base in ("pred", "amount"):
        return [bits % (2 if base == "pred" else 300 if choice % 8 == 0 else 70) for choice, bits in draws]
    if mood:
        return [factor(base, mood, *draw) for draw in draws]
    values = [any_float(base, *draw) if base in FLOATS else any_integer(width, *draw) for draw in draws]
    # In the first 256 lanes, the first two operands meet in every pair of edges.
    edges = float_edges(base) if base in FLOATS else integer_edges(width)
    return [edges[(lane, lane // 16, draws[lane][1])[min(index, 2)] % 16] for lane in range(256)] + values[
        256:
    ]
