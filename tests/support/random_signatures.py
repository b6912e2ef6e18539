"""Seeded random kernel signatures, with the C++ expressions from which Clang works out their layouts."""

import random
from typing import NamedTuple

SCALARS = [
    *("bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"),
    *("long long", "unsigned long long", "float", "double", "_Float16", "char16_t", "wchar_t"),
    *("Small", "Large", "Plain"),
]
WORDS = ["long", "unsigned long", "__SIZE_TYPE__", "__PTRDIFF_TYPE__"]
POINTERS = ["int*", "const float*", "void*", "double* __restrict__", "const char* const"]
VECTORS = ["Float2", "Float4", "Char4", "Double3"]

PREAMBLE = """
enum class Small : unsigned char { A };
enum class Large : long long { A };
enum Plain { kPlain };
typedef float Float2 __attribute__((vector_size(8)));
typedef float Float4 __attribute__((ext_vector_type(4)));
typedef char Char4 __attribute__((vector_size(4)));
typedef double Double3 __attribute__((ext_vector_type(3)));
template <class T, int N> struct Box { T boxed[N]; };
"""


class Type(NamedTuple):
    spelling: str
    is_pointer: bool = False
    parts: tuple = ()  # (designator such as ".m1" or "[0]", Type); a base's members count as its own
    can_be_base: bool = False


class Signatures:
    def __init__(self, seeds):
        self.declarations = [PREAMBLE]
        self.names = 0
        self.kernels = {}
        for seed in seeds:
            self.random = random.Random(seed)
            self.kernels[f"k{seed}"] = [self.any_type(3, True) for _ in range(self.random.randint(1, 6))]

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def any_type(self, depth, may_vary):
        """`may_vary` allows types whose size differs between the host and RV32, which a union cannot have."""
        roll = self.random.random()
        if roll < 0.4 and depth > 0:
            return self.record(depth - 1, may_vary)
        if roll < 0.45 and depth > 0:
            element = self.any_type(depth - 1, may_vary)
            spelling = f"Box<{element.spelling}, {self.random.randint(1, 3)}>"
            return Type(
                spelling, parts=((".boxed", Type(f"decltype({spelling}::boxed)", parts=(("[0]", element),))),)
            )
        if roll < 0.6 and may_vary:
            return Type(self.random.choice(POINTERS), True)
        if roll < 0.7 and may_vary:
            return Type(self.random.choice(WORDS))
        return Type(self.random.choice(VECTORS if roll > 0.92 else SCALARS))

    def member_type(self, depth, may_vary):
        member = self.any_type(depth, may_vary)
        while self.random.random() < 0.2:
            array = self.name("Array")
            self.declarations.append(f"using {array} = {member.spelling}[{self.random.randint(1, 3)}];")
            member = Type(array, parts=(("[0]", member),))
        return member

    def record(self, depth, may_vary):
        chance = self.random.random
        is_union = chance() < 0.1
        may_vary = may_vary and not is_union
        bases = [
            self.record(depth - 1, may_vary)
            for _ in range(2)
            if depth > 0 and not is_union and chance() < 0.2
        ]
        bases = [base for base in bases if base.can_be_base]
        parts = [part for base in bases for part in base.parts]
        body = ""
        for _ in range(self.random.randint(0, 4)):
            member, name = self.member_type(depth, may_vary), self.name("m")
            body += f"{'alignas(128) ' * (chance() < 0.03)}{member.spelling} {name}; "
            parts.append((f".{name}", member))
            if chance() < 0.08 and not is_union and may_vary:
                body += f"unsigned {self.name('bits')} : {self.random.randint(1, 20)}; "
        attribute = self.random.choice(["__attribute__((packed))", "__attribute__((aligned(32)))", *[""] * 6])
        name = self.name("S")
        inherits = " : " + ", ".join(base.spelling for base in bases) if bases else ""
        text = f"{'union' if is_union else 'struct'} {attribute} {name}{inherits} {{ {body}}};"
        if chance() < 0.08:
            text = f"#pragma pack(push, 2)\n{text}\n#pragma pack(pop)"
        self.declarations.append(text)
        return Type(name, parts=tuple(parts), can_be_base=not is_union)

    def hip_source(self):
        lines = list(self.declarations)
        for name, types in self.kernels.items():
            parameters = ", ".join(f"{each.spelling} p{index}" for index, each in enumerate(types))
            lines.append(f'extern "C" __global__ void {name}({parameters}) {{}}')
        return "\n".join(lines) + "\n"

    def paths(self):
        """Each kernel, the way to a parameter or field within it, and that one's type."""

        def walk(kernel, path, each):
            yield kernel, path, each
            for designator, part in each.parts:
                yield from walk(kernel, path + designator, part)

        for kernel, types in self.kernels.items():
            for index, each in enumerate(types):
                yield from walk(kernel, f"p{index}", each)

    def reference_source(self):
        """Plain C++ with an array of the offset, size and alignment of each path."""
        lines = list(self.declarations)
        for name, types in self.kernels.items():
            members = " ".join(f"{each.spelling} p{index};" for index, each in enumerate(types))
            lines.append(f"struct {name} {{ {members} }};")
        lines.append("unsigned facts[] = {")
        for kernel, path, each in self.paths():
            lines.append(
                f"__builtin_offsetof({kernel}, {path}), sizeof({each.spelling}), alignof({each.spelling}),"
            )
        return "\n".join([*lines, "};\n"])
