"""The inputs that the tests of all four languages' bindings share."""

import functools
import json
import keyword
import random
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from support import EXAMPLES, HEADER, ROOT, kernspect, tool

PARTICLES = EXAMPLES / "particles"
# The opening comment of particles.cu works these numbers out.
STEPPED = "8 particles at 0.5 0 0.25, moving by 1 -2 0.5\n"


def run(*words: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """Unless `check` is False, the command must succeed."""
    check = options.pop("check", True)
    result = subprocess.run(
        [str(each) for each in words], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0 or not check, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def build_particles(path: Path, *flags: str) -> Path:
    """Makes a release build, with its types in a sidecar."""
    run(tool("nvcc"), "-arch=sm_80", "-ptx", *flags, PARTICLES / "particles.cu", "-o", path)
    kernspect("sidecar", path, "--types", PARTICLES / "particles.cu", *flags)
    return path


def build_awkward(folder: Path) -> Path:
    source = ROOT / "tests" / "bind" / "awkward.cu"
    run(tool("nvcc"), "-std=c++20", "-arch=sm_80", "-G", "-w", "-ptx", source, cwd=folder)
    return folder / "awkward.ptx"


def check_particle_example(command: list[object], plain: Path, swapped: Path, **options: Any) -> None:
    """`command` was built with the bindings of `plain`."""
    result = run(*command, plain, **options)
    assert (result.stdout, result.stderr) == (STEPPED, "")

    stale = run(*command, swapped, check=False, **options)
    assert (stale.returncode, stale.stdout) == (1, "")
    assert "'params.dt' moved from offset 24 to 28" in stale.stderr
    assert "'params.drag' moved from offset 28 to 24" in stale.stderr

    short = run(*command, plain, 7, check=False, **options)
    assert (short.returncode, short.stdout) == (1, "")
    assert "params.positions[7]" in short.stderr


class Leaf(NamedTuple):
    path: str  # ".f1.f4[2]"
    value: int
    kind: str  # "bool", "integer", "float" or "enum"


class Layouts:
    """Seeded structs, and for each a kernel `kN(SN s, long long* out)` that copies every leaf to `out`.

    A host sets the leaves by name through a binding, so the kernel gets those values only if the binding has
    each where nvcc's code reads it. Of a union, one member is set.
    """

    INTEGERS = ("signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long")
    VECTORS = (("char3", "xyz"), ("short2", "xy"), ("float3", "xyz"), ("float4", "xyzw"), ("double2", "xy"))

    def __init__(self, seed: int, count: int) -> None:
        self._random, self._names = random.Random(seed), 0
        self._lines = ["enum class Mode : short { Off = -3, Slow = 1, Fast = 300 };", "struct Empty {};"]
        self.leaves = [self._add_kernel(index) for index in range(count)]
        self.source = "\n".join(self._lines) + "\n"

    def _name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def _add_kernel(self, index: int) -> list[Leaf]:
        leaves = self._add_record(f"S{index}", depth=0)
        copies = "".join(f"  out[{i}] = (long long)s{each.path};\n" for i, each in enumerate(leaves))
        self._lines.append(f'extern "C" __global__ void k{index}(S{index} s, long long* out) {{\n{copies}}}')
        return leaves

    def _add_record(self, name: str, depth: int, may_be_union: bool = True) -> list[Leaf]:
        is_union = may_be_union and self._random.random() < 0.15
        leaves, base = [], ""
        if not is_union and depth < 2 and self._random.random() < 0.3:
            base = self._random.choice(["Empty", self._name("B")])
            leaves = [] if base == "Empty" else self._add_record(base, depth + 1, may_be_union=False)
        attribute = self._random.choice(
            ["", "", "", "alignas(32) ", "" if base else "__attribute__((packed)) "]
        )
        body, own = self._members(is_union, depth, is_packed="packed" in attribute)
        self._lines.append(
            f"{'union' if is_union else 'struct'} {attribute}{name}{base and ' : ' + base} {{ {body}}};"
        )
        return leaves + own

    def _members(self, is_union: bool, depth: int, is_packed: bool) -> tuple[str, list[Leaf]]:
        members = [self._member(depth, is_packed) for _ in range(self._random.randint(1, 5))]
        used = [self._random.choice(members)] if is_union else members
        return "".join(text + " " for text, _ in members), [each for _, leaves in used for each in leaves]

    def _member(self, depth: int, is_plain: bool) -> tuple[str, list[Leaf]]:
        """A plain one has no struct with a name, which a packed or an anonymous struct may not allow."""
        name, choice = self._name("f"), self._random.random()
        if choice < 0.25:
            return self._bit_field(name)
        if choice < 0.35 and depth < 3:
            is_union = self._random.random() < 0.6
            body, leaves = self._members(is_union, depth + 1, is_packed=True)
            return f"{'union' if is_union else 'struct'} {{ {body}}};", leaves
        if choice < 0.5 and depth < 2 and not is_plain:
            element = self._name("T")
            leaves = self._add_record(element, depth + 1)
        else:
            element, leaves = self._simple_type()
        alignment = "alignas(32) " if self._random.random() < 0.05 and not is_plain else ""
        shape = self._random.choice([(), (), (), (3,), (2, 2)] if len(leaves) < 5 else [()])
        for side in reversed(shape):
            leaves = [self._vary(each, f"[{i}]") for i in range(side) for each in leaves]
        text = f"{alignment}{element} {name}{''.join(f'[{side}]' for side in shape)};"
        return text, [each._replace(path=f".{name}{each.path}") for each in leaves]

    def _vary(self, leaf: Leaf, index: str) -> Leaf:
        is_small = leaf.kind in ("bool", "enum") or leaf.value < 2
        return Leaf(
            index + leaf.path, leaf.value if is_small else self._random.randint(1, leaf.value), leaf.kind
        )

    def _simple_type(self) -> tuple[str, list[Leaf]]:
        value = self._random.randint(2, 127)
        vector, axes = self._random.choice(self.VECTORS)
        kind = "float" if vector[0] in "fd" else "integer"
        return self._random.choice(
            [
                (self._random.choice(self.INTEGERS), [Leaf("", value, "integer")]),
                (self._random.choice(self.INTEGERS), [Leaf("", value, "integer")]),
                (self._random.choice(["float", "double"]), [Leaf("", -value, "float")]),
                ("bool", [Leaf("", 1, "bool")]),
                ("Mode", [Leaf("", -3, "enum")]),
                (vector, [Leaf(f".{axis}", self._random.randint(2, 127), kind) for axis in axes]),
            ]
        )

    def _bit_field(self, name: str) -> tuple[str, list[Leaf]]:
        element = self._random.choice(self.INTEGERS)
        most = 8 if "char" in element else 16 if "short" in element else 64 if "long" in element else 32
        bits = self._random.randint(2, most - 1)
        least = 0 if "unsigned" in element else -(2 ** (bits - 1))
        gap = self._random.choice(["", "", "", "int : 0; ", "int : 3; "])
        return f"{gap}{element} {name} : {bits};", [
            Leaf(f".{name}", self._random.randrange(least, least + 2**bits), "integer")
        ]

    def build(self, folder: Path) -> Path:
        (folder / "layouts.cu").write_text(self.source)
        run(tool("nvcc"), "-arch=sm_80", "-G", "-w", "-ptx", "layouts.cu", cwd=folder)
        return folder / "layouts.ptx"

    @property
    def expected(self) -> str:
        return "".join("".join(f"{each.value} " for each in leaves) + "\n" for leaves in self.leaves)


# Text that would end a comment or a string, and then stop the compiler or the program.
HOSTILE_TEXTS = [
    *["*/\n#error in\n/*", 'x"""; raise SystemExit(3) #', 'y)"; error', "ends in \\", "trigraph??/"],
    *["a\u2028b\x85c", "größe", "名前", "\u202egnp", "{0}", "%s", "# coding: rot13", "<summary>", "\x01"],
    *["1st", "_", "__", "a b", "a_b", "a-b", "aB", "A_b", "x" * 3000, "x" * 3001],
]
# Keywords of the four languages, and names that a binding or its library uses itself.
_AWKWARD_WORDS = """
    class class_ namespace template this new delete int float bool restrict typeof asm register params event
    string object base ref out lambda None self options grid block launch Launch shape args kernel Kernel
    Binding Variables variables submit kernspect std ks Any dtype mro name value Equals ToString Dispose
    Argument Device System BitField uint32_t size_t errno stdin linux NULL I kSignature KernelSignature
    padding_0 bits0 signature Many
"""
AWKWARD_NAMES = _AWKWARD_WORDS.split()


@functools.cache
def macro_names() -> list[str]:
    """Those that a C++ binding can see, of which the many like `INT_MAX` are sampled."""
    header = ROOT / "include" / "kernspect" / "binding.hpp"
    defined = run("g++", "-std=gnu++20", "-dM", "-E", "-I", ROOT / "include", header).stdout
    names = sorted(re.findall(r"^#define ([A-Za-z]\w*)", defined, re.M))
    return [name for i, name in enumerate(names) if not (name.isupper() and "_" in name) or i % 20 == 0]


def write_hostile(folder: Path) -> tuple[Path, int]:
    """Writes a module whose every name is awkward, and returns it with the count of the struct's fields.

    Its kernel `copy_last(struct, out)` copies the last field, a byte, to `out`.
    """
    names = [*HOSTILE_TEXTS, *AWKWARD_NAMES, *keyword.kwlist, *macro_names(), "last"]
    byte = {"kind": "scalar", "type": "u8", "size": 1}
    enumerators = [{"name": name, "value": i} for i, name in enumerate([*HOSTILE_TEXTS, *AWKWARD_NAMES])]

    def field(offset: int, name: str) -> dict[str, Any]:
        inner = {
            "kind": "struct",
            "size": 1,
            "type_name": name,
            "fields": [{"name": name, "offset": 0, **byte}],
        }
        choice = byte | {"type_name": "class", "enumerators": enumerators}
        contents = choice if offset == 0 else inner if offset < len(enumerators) else byte
        return {"name": name, "offset": offset, "cpp_type": name, **contents}

    tree = {
        "kind": "struct",
        "cpp_type": "Big",
        "size": len(names),
        "fields": [*map(field, range(len(names)), names)],
    }
    many = [*HOSTILE_TEXTS, *AWKWARD_NAMES]
    code = "".join(f".global .u32 {name};\n" for name in AWKWARD_NAMES[::2])
    code += "".join(f".entry {name}() {{ ret; }}\n" for name in [*AWKWARD_NAMES[1::2], "$a", "_1"])
    code += f".entry many({', '.join(f'.param .u32 p{i}' for i in range(len(many)))}) {{ ret; }}\n"
    code += f""".entry copy_last(.param .b8 s[{len(names)}], .param .u64 o) {{
      .reg .u64 %address; .reg .u16 %last;
      ld.param.u64 %address, [o]; ld.param.u8 %last, [s+{len(names) - 1}];
      st.global.u8 [%address], %last; ret;
    }}"""
    kernels = [
        {"name": "copy_last", "parameters": [{"name": "in", **tree}, {"name": "out", "element_type": "u8"}]},
        {"name": "many", "parameters": [{"name": name} for name in many if name.isprintable()]},
    ]
    kernels[1]["parameters"] += [{}] * (len(many) - len(kernels[1]["parameters"]))
    path = folder / "a\n#error \\ .ptx"
    path.write_text(HEADER + code)
    path.with_suffix(".json").write_text(json.dumps({"kernels": kernels}))
    return path, len(names)
