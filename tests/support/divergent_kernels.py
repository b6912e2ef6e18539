"""Writes seeded HIP kernels whose threads part and meet again in every way that C++ allows.

A kernel has no race and no undefined behaviour, and its floats are rounded exactly, so any correct compiler
gives the same results. Every function has the same variables:

    a, b, c    differ between threads
    u, v       start the same in a whole block, and stay so unless a divergent statement assigns to them
    w, f, d    are a 64-bit integer, a float and a double
    p          is a private array
    i0, i1...  count the turns of the loop at each depth, and so bound it

In tests/, `python3 -m support.divergent_kernels SEED COUNT` prints a program. It needs -I hip/programs.
"""

import random
import re
import sys
from dataclasses import dataclass, replace

Shape = tuple[int, int, int]

BLOCKS: list[Shape] = [(1, 1, 1), (3, 1, 1), (13, 1, 1), (16, 1, 1), (33, 1, 1), (64, 1, 1), (70, 1, 1)]
BLOCKS += [(5, 3, 1), (8, 6, 1), (1, 7, 1), (3, 2, 3), (2, 5, 4)]
GRIDS: list[Shape] = [(1, 1, 1), (2, 1, 1), (3, 1, 1), (2, 2, 1), (1, 1, 2), (5, 1, 1)]
DEEPEST = 4

# A capital letter after $ stands for another expression. K is a constant, and B is the same in a whole block.
# Each kind has its leaves, and then the forms that nest.
GRAMMAR = {
    "B": (["n", "blockIdx.x", "blockIdx.y", "blockDim.x", "in[n]", "$K"], ["($B + $B)", "($B * $K >> 2)"]),
    "U": (["u", "v", "$B"], ["($U + $U)", "($U ^ $U)", "($U % 3 ? $U : $U)", "in[$U % kInputs]"]),
    "I": (
        [
            "a",
            "a",
            "b",
            "c",
            "t",
            "threadIdx.x",
            "threadIdx.y",
            "threadIdx.z",
            "$U",
            "$K",
            "i0",
            "i1",
            "p[1]",
        ],
        [
            *(f"($I {sign} $I)" for sign in "+-*^&|"),
            *(f"($I {sign} $I % 32)" for sign in ("<<", ">>")),
            *(f"($I {sign} ($I | 1))" for sign in "/%"),
            *(f"uint32_t({name}($I))" for name in ("__clz", "__ffs", "__popc", "int8_t", "uint16_t")),
            "uint32_t(int($I) / int($I % 9 + 1))",
            "($C ? $I : $I)",
            "uint32_t($C)",
            "in[$I % kInputs]",
            "p[$I % 4]",
            "uint32_t($W >> 13)",
            "uint32_t(int(tame($F)))",
            "uint32_t(int(tame($D)))",
            "uint32_t(lroundf(100 * sinf(float($I % 8))))",
        ],
    ),
    "W": (
        ["w", "uint64_t($I)", "(w * 0x9e3779b97f4a7c15)"],
        [
            *(f"($W {sign} $W)" for sign in "+-*^"),
            *(f"($W {sign} $I % 64)" for sign in ("<<", ">>")),
            *(f"($W {sign} ($W | 1))" for sign in "/%"),
            "uint64_t(int64_t($W) >> $I % 64)",
            "uint64_t(int64_t(tame($F) * 65536))",
            "uint64_t(__builtin_clzll($W | 1))",
            "($C ? $W : $W)",
        ],
    ),
    "F": (
        ["f", "(float(int($I % 201) - 100) * 0.25f)", "float($I)", "0.3f"],
        [
            *(f"($F {sign} $F)" for sign in "+-*/"),
            *(f"{name}f($F)" for name in ("floor", "ceil", "trunc", "round", "rint", "fabs", "sqrt")),
            *(f"({name}f($F, $F) + 0)" for name in ("fmin", "fmax")),
            "fmodf(tame($F), 7.5f)",
            "ldexpf($F, int($I % 5))",
            "fmaf($F, $F, $F)",
            "($C ? $F : $F)",
            "float(tame($D))",
            "float($W)",
        ],
    ),
    "D": (
        ["d", "double($F)", "(double($I % 1000) / 7)"],
        [*(f"($D {sign} $D)" for sign in "+-*/"), "floor($D)", "sqrt($D)", "($C ? $D : $D)", "double($W)"],
    ),
    "C": (
        [
            "($I % 2 == 0)",
            "($I % 3 != 1)",
            "($I % 8 < 5)",
            "($U % 2 == 0)",
            "(t < $U % 40)",
            "(t % 4 == $U % 4)",
        ],
        [
            *["($C && $C)", "($C || $C)"] * 2,
            "!$C",
            "($I < $I)",
            "(int($I) >= int($I))",
            "($W < $W)",
            "(int64_t($W) > int64_t($W))",
            "($F < $F)",
            "($D >= $D)",
        ],
    ),
}

PLAIN_STATEMENTS = [
    *["a = a * 33 + $I;", "b ^= $I;", "c += $I;"] * 2,
    "a = $I;",
    "u = $U;",
    "v += $U;",
    "v = $K;",
    "w += $W;",
    "f = tame($F);",
    "d = tame($D);",
    "p[$I % 4] += $I;",
    "memset(p, int($I % 256), $I % 17);",
    "atomicAdd(&totals[$I % 4], $I);",
    "atomicMax(&totals[4 + $U % 2], $I);",
    "atomicXor(&totals[6], $I);",
]

# Which thread gets which ticket is open, but the number of each remainder is not. Within a loop this could be
# taken for a wait, which has no lanes build, so it stands only at the start of a kernel.
TICKET = "if ($C && atomicAdd(&totals[7], 1u) % 3 == 0) atomicAdd(&totals[8], 1u);"

MEETINGS = [
    "tile[t] = $I; __syncthreads(); a += tile[$I % block_size()]; __syncthreads();",
    "if ($C) tile[t] ^= $I; __syncthreads(); u += tile[0]; __syncthreads();",
    "atomicAdd(&tile[$I % block_size()], $I); __syncthreads(); b += tile[t]; __syncthreads();",
    "v += __syncthreads_count($C);",
]

VARIABLES = """\
uint32_t c = a ^ 0x55, u = n, v = blockIdx.x + 2, i0 = 0, i1 = 0, i2 = 0, i3 = 0;
uint64_t w = uint64_t(b) << 21 | a;
float f = float(a % 64) / 8;
double d = 2.5;"""
RESULT = (
    "a + 3 * b + 5 * c + 7 * u + 11 * v + 13 * uint32_t(w ^ w >> 32) + 17 * bits_of(f) + 19 * bits_of(d)"
    " + p[0] + 2 * p[1] + 3 * p[2] + 4 * p[3] + i0 + 8 * i1"
)
PARAMETERS = "const uint32_t* in, uint32_t* out, uint32_t* totals, uint32_t n"


def indent(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def braced(head: str, lines: list[str], tail: str = "}") -> list[str]:
    return [f"{head} {{".lstrip(), *indent(lines), tail]


def whole_program(definitions: list[str], cases: list[tuple[str, Shape, Shape]]) -> str:
    rows = [
        f'{{"{name}", {name}, {{{str(grid)[1:-1]}}}, {{{str(block)[1:-1]}}}}},' for name, grid, block in cases
    ]
    main = [*braced("const Case cases[] =", rows, "};"), "return run_cases(cases, words[1]);"]
    return "\n".join(['#include "random.h"', *definitions, *braced("int main(int, char** words)", main), ""])


@dataclass(frozen=True)
class Place:
    """Where a statement stands."""

    jumps: tuple[str, ...]  # the statements that may leave it
    depth: int = 0
    may_meet: bool = False  # All threads of the block that have not returned get here together.


class Writer:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.labels = 0
        self.helpers: list[str] = []

    def fill(self, text: str, depth: int = 2) -> str:
        return re.sub(r"\$([A-Z])", lambda match: self.expression(match[1], depth), text)

    def expression(self, kind: str, depth: int) -> str:
        if kind == "K":
            return f"{self.random.choice([0, 1, 2, 3, 7, 12, 255, 40503, 0x80000001])}u"
        leaves, forms = GRAMMAR[kind]
        return self.fill(
            self.random.choice(forms if self.random.random() < 0.3 * depth else leaves), depth - 1
        )

    def label(self) -> str:
        self.labels += 1
        return f"label{self.labels}"

    def block(self, place: Place, *jumps: str) -> list[str]:
        """The body of a statement that stands at `place`, where threads may have parted."""
        return self.statements(Place(place.jumps + jumps, place.depth + 1), self.random.randint(1, 2))

    def statements(self, place: Place, count: int) -> list[str]:
        return [line for _ in range(count) for line in self.statement(place)]

    def statement(self, place: Place) -> list[str]:
        if place.may_meet and self.random.random() < 0.4:
            return self.meeting(place)
        if self.random.random() > (DEEPEST - place.depth) / (DEEPEST + 1):
            return self.simple(place)
        kinds = [self.branch, self.branch, self.loop, self.loop, self.switch, self.skip, self.tangle]
        return self.random.choice(kinds)(place)

    def simple(self, place: Place) -> list[str]:
        drawn = self.random.random()
        if drawn < 0.3 and place.jumps:
            # The innermost jumps are the likeliest, so that most threads live to the end.
            jump = self.random.choices(place.jumps, range(1, len(place.jumps) + 1))[0]
            return [self.fill(f"if ($C) {{ c += $I; {jump} }}")]
        if drawn < 0.4 and self.helpers:
            kind = self.random.choice("IIU")
            return [self.fill(f"b += {self.random.choice(self.helpers)}(in, totals, n, p, ${kind}, $I);")]
        return [self.fill(self.random.choice(PLAIN_STATEMENTS))]

    def branch(self, place: Place) -> list[str]:
        lines = braced(self.fill("if ($C)"), self.block(place))
        return lines + braced("else", self.block(place)) if self.random.random() < 0.6 else lines

    def loop(self, place: Place) -> list[str]:
        i, bound = f"i{place.depth}", self.fill(self.random.choice(["$I % 5", "$U % 4", "3"]), 1)
        body = self.block(place, "continue;", "break;")
        match self.random.randrange(4):
            case 0:
                return braced(f"{i} = 0; do", body, f"}} while (++{i} < {bound});")
            case 1:
                return braced(self.fill(f"{i} = 0; while ($C && {i}++ < 3)"), body)
        return braced(f"for ({i} = 0; {i} < {bound}; ++{i})", body)

    def switch(self, place: Place) -> list[str]:
        lines = []
        for case in self.random.sample(
            [*(f"case {i}" for i in range(6)), "default"], self.random.randint(2, 6)
        ):
            is_long = self.random.random() < 0.3
            body = self.block(place) if is_long else [self.fill("c = c * 5 + $I;", 0)]
            lines += braced(f"{case}:", body, self.random.choice(["} break;"] * 3 + ["}"]))
        return braced(self.fill(self.random.choice(["switch ($I % 7)"] * 2 + ["switch ($U % 7)"])), lines)

    def skip(self, place: Place) -> list[str]:
        """A goto out of any number of loops and branches."""
        label = self.label()
        return [*self.statements(Place((*place.jumps, f"goto {label};"), place.depth + 1), 2), f"{label}:;"]

    def tangle(self, place: Place) -> list[str]:
        """A loop with two entries."""
        i, label = f"i{place.depth}", self.label()
        body = [*self.block(place, "continue;"), f"{label}:;", *self.block(place, "break;")]
        entry = self.fill(f"{i} = 0; if ($C) goto {label};")
        return [entry, *braced(self.fill(f"for (; {i} < $I % 4; ++{i})", 1), body)]

    def meeting(self, place: Place) -> list[str]:
        if place.depth >= 2 or self.random.random() < 0.6:
            return [self.fill(self.random.choice(MEETINGS))]
        i = f"i{place.depth}"
        head = self.random.choice(["if ($B % 3 != 0)", f"for ({i} = 0; {i} < $B % 3 + 1; ++{i})"])
        inner = replace(place, depth=place.depth + 1)
        return braced(self.fill(head), self.meeting(inner) + self.statement(inner))

    def helper(self, name: str) -> list[str]:
        attribute = self.random.choice(["__attribute__((noinline))"] * 2 + ["inline"])
        head = f"__device__ {attribute} uint32_t {name}"
        head += "(const uint32_t* in, uint32_t* totals, uint32_t n, uint32_t* p, uint32_t a, uint32_t b)"
        body = self.statements(Place(("return a + c;", "return u;"), depth=2), 2)
        self.helpers.append(name)
        return braced(
            head,
            ["const uint32_t t = thread_in_block();", *VARIABLES.splitlines(), *body, f"return {RESULT};"],
        )

    def kernel(self, name: str) -> list[str]:
        helpers = [line for i in range(self.random.randrange(3)) for line in self.helper(f"{name}_helper{i}")]
        may_meet, may_return = self.random.random() < 0.5, self.random.random() < 0.5
        lines = [
            "const uint32_t t = thread_in_block(), id = block_in_grid() * block_size() + t;",
            "uint32_t a = in[id % kInputs], b = id, p[4] = {t, 1, n, a};",
            *VARIABLES.splitlines(),
            *(
                ["__shared__ uint32_t tile[kMostThreads];", "tile[t] = a;", "__syncthreads();"]
                if may_meet
                else []
            ),
            self.fill(TICKET),
            *self.statements(Place(("out[id] = a ^ b ^ c; return;",) * may_return, may_meet=may_meet), 4),
            f"out[id] = {RESULT};",
        ]
        return helpers + braced(f'extern "C" __global__ void {name}({PARAMETERS})', lines)


def program(seed: int, count: int) -> str:
    definitions, cases = [], []
    for index in range(count):
        writer, name = Writer(f"{seed} {index}"), f"divergent_{seed}_{index}"
        definitions += writer.kernel(name)
        cases.append((name, writer.random.choice(GRIDS), writer.random.choice(BLOCKS)))
    return whole_program(definitions, cases)


if __name__ == "__main__":
    print(program(int(sys.argv[1]), int(sys.argv[2])), end="")
