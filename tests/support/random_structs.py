"""Seeded CUDA kernels that take awkward structs, and copy out every scalar that they find in them.

The test gives a kernel random bytes, and looks for what it copied at the places that a field tree names.
So the oracle is what the kernel really reads, and not any compiler's account of that.
"""

import itertools
import random
from typing import NamedTuple

# Each with the type that a tree must give it. nvcc records no sign for an enum.
SCALARS = {
    "signed char": "s8",
    "unsigned char": "u8",
    "short": "s16",
    "unsigned short": "u16",
    "int": "s32",
    "unsigned": "u32",
    "long": "s64",
    "unsigned long long": "u64",
    "float": "f32",
    "double": "f64",
    "Small": "u8",
    "Wide": "u64",
    "const float*": None,
    "void*": None,
}
BIT_FIELDS = {"unsigned char": 8, "unsigned short": 16, "unsigned": 32, "unsigned long long": 64}
VECTORS = {
    "float2": "float",
    "float3": "float",
    "float4": "float",
    "char3": "signed char",
    "double2": "double",
}

PREAMBLE = """
#ifdef __AMDGCN__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__
struct alignas(8) float2 { float x, y; };
struct float3 { float x, y, z; };
struct alignas(16) float4 { float x, y, z, w; };
struct char3 { signed char x, y, z; };
struct alignas(16) double2 { double x, y; };
#endif
enum class Small : unsigned char { A };
enum class Wide : unsigned long long { A };
template <class T, int N> struct Box { T boxed[N]; };
template <class T> __device__ void put(unsigned long long* out, T value) { *(T*)out = value; }
"""


class Leaf(NamedTuple):
    path: str  # such as ".m1[2].x"
    spelling: str
    bits: int = 0


class Shape(NamedTuple):
    spelling: str
    leaves: tuple
    can_be_base: bool = False
    has_long_double: bool = False

    def at(self, path):
        return tuple(leaf._replace(path=path + leaf.path) for leaf in self.leaves)


class Structs:
    def __init__(self, seeds):
        self.declarations = [PREAMBLE]
        self.numbers = itertools.count(1)
        self.kernels = {}
        for seed in seeds:
            self.random = random.Random(seed)
            shapes = [self.record(2), *(self.any_shape(2) for _ in range(self.random.randint(0, 3)))]
            # A parameter that is a pointer cannot be given random bytes.
            self.kernels[f"k{seed}"] = [shape for shape in shapes if not shape.spelling.endswith("*")]

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def any_shape(self, depth):
        roll = self.random.random()
        if roll < 0.3 and depth > 0:
            return self.record(depth - 1)
        if roll < 0.35 and depth > 0:
            element, count = self.any_shape(depth - 1), self.random.randint(1, 3)
            leaves = element.at(f".boxed[{count - 1}]")
            return Shape(f"Box<{element.spelling}, {count}>", leaves, True, element.has_long_double)
        if roll > 0.85:
            vector = self.random.choice(list(VECTORS))
            return Shape(
                vector, tuple(Leaf("." + axis, VECTORS[vector]) for axis in "xyzw"[: int(vector[-1])])
            )
        scalar = self.random.choice(list(SCALARS))
        return Shape(scalar, (Leaf("", scalar),))

    def bit_field(self):
        unit, name = self.random.choice(list(BIT_FIELDS)), self.name("m")
        bits = self.random.randint(1, BIT_FIELDS[unit])
        gap = self.random.choice(["", "", "", "", "int : 0; ", "int : 5; "])
        return Shape(f"{gap}{unit} {name} : {bits};", (Leaf(f".{name}", unit, bits),))

    def packable_member(self):
        if self.random.random() < 0.3:
            return self.bit_field()
        scalar, name = self.random.choice(list(SCALARS)), self.name("m")
        return Shape(f"{scalar} {name};", (Leaf(f".{name}", scalar),))

    def member(self, depth):
        """For a member, the shape's spelling is its whole declaration."""
        roll, name = self.random.random(), self.name("m")
        if roll < 0.2:
            return self.bit_field()
        if roll < 0.205:
            return Shape(f"long double {name};", (), has_long_double=True)
        if roll < 0.26:
            inner = [self.member(0) for _ in range(2)]
            text = f"union {{ {' '.join(each.spelling for each in inner)} }};"
            return Shape(
                text, inner[0].leaves + inner[1].leaves, False, any(e.has_long_double for e in inner)
            )
        shape = self.any_shape(depth)
        counts = [self.random.randint(1, 3) for _ in range(self.random.choice([0, 0, 0, 0, 1, 2]))]
        prefix = "alignas(64) " if self.random.random() < 0.03 else ""
        text = f"{prefix}{shape.spelling} {name}{''.join(f'[{count}]' for count in counts)};"
        path = "".join(f"[{self.random.randrange(count)}]" for count in counts)
        return Shape(text, shape.at(f".{name}{path}"), False, shape.has_long_double)

    def record(self, depth):
        chance = self.random.random
        is_union = chance() < 0.1
        bases = [self.record(depth - 1) for _ in range(2) if depth > 0 and not is_union and chance() < 0.25]
        bases = [base for base in bases if base.can_be_base]
        # nvcc misaligns its loads of a struct or a vector within a packed struct, so that has only scalars.
        is_packed = not bases and chance() < 0.12
        count = self.random.choice([0, 1, 2, 3, 3, 4, 5])
        members = [self.packable_member() if is_packed else self.member(depth) for _ in range(count)]
        name = self.name("S")
        attribute = "__attribute__((packed))" if is_packed else "alignas(64)" * (chance() < 0.08)
        inherits = " : " + ", ".join(base.spelling for base in bases) if bases else ""
        # A class with a private member is no POD, so a derived class may use the padding at its end.
        hidden = "private: char hidden; " if not is_union and members and chance() < 0.2 else ""
        body = " ".join(member.spelling for member in members)
        self.declarations.append(
            f"{'union' if is_union else 'struct'} {attribute} {name}{inherits} {{ {body} {hidden}}};"
        )
        parts = bases + members
        leaves = tuple(leaf for part in parts for leaf in part.leaves)
        return Shape(
            name, leaves, not is_union and not is_packed, any(part.has_long_double for part in parts)
        )

    def leaves(self, kernel):
        """The index of each leaf's parameter, and the leaf, in the order in which the kernel copies them."""
        # After a long double, nvcc's code loads vectors from places that are not aligned for them.
        shapes = [
            (index, shape) for index, shape in enumerate(self.kernels[kernel]) if not shape.has_long_double
        ]
        return [(index, leaf) for index, shape in shapes for leaf in shape.leaves]

    def source(self):
        lines = list(self.declarations)
        for name, shapes in self.kernels.items():
            parameters = "".join(f"{shape.spelling} p{index}, " for index, shape in enumerate(shapes))
            lines.append(f"__global__ void {name}({parameters}unsigned long long* out) {{")
            for number, (index, leaf) in enumerate(self.leaves(name)):
                lines.append(f"  put<{leaf.spelling}>(out + {number}, p{index}{leaf.path});")
            lines.append("}")
        return "\n".join(lines) + "\n"
