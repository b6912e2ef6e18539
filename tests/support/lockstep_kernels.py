"""Writes seeded HIP kernels that rely on a warp's 32 lanes moving in step, and works out their results.

The lanes talk through shared memory with no barrier, and through shuffles and ballots, inside divergent
branches and loops. Each piece of a kernel is made as both its text and a Python function that runs it for a
set of lanes, as a GPU does with a mask: every lane reads before any lane writes, and lanes that parted meet
again at the end of the statement that parted them.

A GPU leaves two things open, so no kernel depends on them. One is which side of a branch runs first, so only
one side touches shared memory. The other is what a shuffle gets from a lane that is not there.

In tests/, `python3 -m support.lockstep_kernels SEED COUNT` prints a program. It needs -I hip/programs.
"""

import operator
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from support.divergent_kernels import PARAMETERS, braced, whole_program

LANES = 32
WORDS = 96  # of shared memory for each warp
DEEPEST = 3
TOTALS, INPUTS, ARGUMENT = 16, 64, 5  # as in hip/programs/random.h
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "^": operator.xor}


def wrap(value: int) -> int:
    return value % 2**32


@dataclass
class Warp:
    variables: dict[int, dict[str, int]]  # of each lane
    shared: list[int]
    left: dict[str, set[int]] = field(default_factory=dict)  # the lanes that have taken each kind of jump


class Value(NamedTuple):
    text: str
    of: Callable[[Warp, set[int], int], int]  # for the last lane, while those of the set are active


class Statement(NamedTuple):
    lines: list[str]
    run: Callable[[Warp, set[int]], set[int]]  # returns the lanes that reach its end


@dataclass(frozen=True)
class Place:
    depth: int = 0
    jumps: tuple[str, ...] = ("return",)
    may_share: bool = True
    counters: tuple[str, ...] = ()  # of the loops around it, and so the same in all its active lanes


def variable(name: str) -> Value:
    return Value(name, lambda warp, _, lane: warp.variables[lane][name])


def constant(number: int) -> Value:
    return Value(f"{number}u", lambda *_: number)


def combine(form: str, compute: Callable[..., int], *parts: Value) -> Value:
    text = form.format(*(part.text for part in parts))
    return Value(text, lambda *where: wrap(compute(*(part.of(*where) for part in parts))))


def formula(text: str) -> Value:
    """Requires: `text` means the same in C++ as in Python, but for the spelling of division."""
    code = compile(text.replace("/", "//"), "formula", "eval")
    return Value(text, lambda warp, _, lane: eval(code, {"n": ARGUMENT}, warp.variables[lane]))


def remainder(value: Value, divisor: int) -> Value:
    return combine(f"({{}} % {divisor})", lambda number: number % divisor, value)


def shared_at(index: Value) -> Value:
    return Value(f"s[{index.text}]", lambda warp, *rest: warp.shared[index.of(warp, *rest)])


def lanes_where(condition: Value, warp: Warp, active: set[int]) -> set[int]:
    return {lane for lane in active if condition.of(warp, active, lane)}


def vote(name: str, condition: Value) -> Value:
    def result(warp: Warp, active: set[int], _: int) -> int:
        agreed = lanes_where(condition, warp, active)
        return {"ballot": sum(1 << lane for lane in agreed), "any": bool(agreed), "all": agreed == active}[
            name
        ]

    return Value(f"uint32_t(__{name}({condition.text}))", result)


def assign(name: str, value: Value) -> Statement:
    def run(warp: Warp, active: set[int]) -> set[int]:
        for lane, result in [(lane, value.of(warp, active, lane)) for lane in active]:
            warp.variables[lane][name] = result
        return active

    return Statement([f"{name} = {value.text};"], run)


def store(index: Value, value: Value) -> Statement:
    def run(warp: Warp, active: set[int]) -> set[int]:
        for at, result in [(index.of(warp, active, lane), value.of(warp, active, lane)) for lane in active]:
            warp.shared[at] = result
        return active

    return Statement([f"s[{index.text}] = {value.text};"], run)


def sequence(*parts: Statement) -> Statement:
    def run(warp: Warp, active: set[int]) -> set[int]:
        for part in parts:
            active = part.run(warp, active)
        return active

    return Statement([line for part in parts for line in part.lines], run)


def branch(condition: Value, yes: Statement, no: Statement) -> Statement:
    def run(warp: Warp, active: set[int]) -> set[int]:
        agreed = lanes_where(condition, warp, active)
        return yes.run(warp, agreed) | no.run(warp, active - agreed)

    return Statement(
        braced(f"if ({condition.text})", yes.lines) + (no.lines and braced("else", no.lines)), run
    )


def jump(kind: str, condition: Value) -> Statement:
    def run(warp: Warp, active: set[int]) -> set[int]:
        leaving = lanes_where(condition, warp, active)
        warp.left[kind] |= leaving
        return active - leaving

    return Statement([f"if ({condition.text}) {kind};"], run)


def catching(kind: str, warp: Warp, run: Callable[[Warp, set[int]], set[int]], active: set[int]) -> set[int]:
    """Returns the lanes that reach the end of `run`, with those that left it by a jump of this kind."""
    outer, warp.left[kind] = warp.left.get(kind, set()), set()
    result = run(warp, active) | warp.left[kind]
    warp.left[kind] = outer
    return result


def loop(counter: str, bound: Value, body: Statement) -> Statement:
    goes_on = combine("{} < {}", operator.lt, variable(counter), bound)
    start, step = (
        assign(counter, constant(0)),
        assign(counter, combine("{} + 1", (1).__add__, variable(counter))),
    )

    def turns(warp: Warp, active: set[int]) -> set[int]:
        done: set[int] = set()
        while active:
            staying = lanes_where(goes_on, warp, active)
            done |= active - staying
            active = step.run(warp, catching("continue", warp, body.run, staying))
        return done

    lines = braced(f"for ({counter} = 0; {goes_on.text}; ++{counter})", body.lines)
    return Statement(lines, lambda warp, active: catching("break", warp, turns, start.run(warp, active)))


def call(body: Statement, attribute: str) -> Statement:
    lines = braced(f"[&]() __attribute__(({attribute}))", body.lines, "}();")
    return Statement(lines, lambda warp, active: catching("return", warp, body.run, active))


class Writer:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def value(self, place: Place, depth: int = 2) -> Value:
        drawn = self.random.random()
        if depth == 0 or drawn < 0.3:
            return self.random.choice(
                [*map(variable, ("a", "b", "lane", "i0")), constant(self.random.randrange(40))]
            )
        if drawn < 0.5 and place.may_share:
            return shared_at(self.any_index(place))
        sign = self.random.choice(list(OPERATORS))
        return combine(
            f"({{}} {sign} {{}})", OPERATORS[sign], *(self.value(place, depth - 1) for _ in range(2))
        )

    def own_index(self, place: Place) -> Value:
        """It differs in every active lane. A compiler may skip a step at the plainest forms."""
        pass_number = self.random.choice([*place.counters, "1"])
        forms = [
            "lane",
            "lane",
            "lane + 1",
            "2 * lane",
            "31 - lane",
            "lane ^ 1",
            "lane + n",
            "(lane * 3 + 1) % 32",
        ]
        forms += ["lane + {0}", "lane + {0} * {0}", "lane + {0} * n", "lane + {0} * 16", "lane + (1 << {0})"]
        return formula(self.random.choice(forms).format(pass_number))

    def any_index(self, place: Place) -> Value:
        common = formula(self.random.choice(["lane - lane % 4", "lane / 2", "lane + a % 4", "7", "n"]))
        return self.random.choice([self.own_index(place), common, remainder(self.value(place, 0), LANES)])

    def test(self, place: Place) -> Value:
        divisor = self.random.choice([2, 3, 5, 32])
        limit = constant(self.random.randrange(1, divisor))
        value = combine(
            "({} + {})", operator.add, variable(self.random.choice(["a", "lane"])), self.value(place, 1)
        )
        form, compare = self.random.choice(
            [("{} < {}", operator.lt), ("{} < {}", operator.lt), ("{} == {}", operator.eq)]
        )
        return combine(form, compare, remainder(value, divisor), limit)

    def condition(self, place: Place) -> Value:
        test = self.test(place)
        return vote(self.random.choice(["any", "all"]), test) if self.random.random() < 0.15 else test

    def mix_in(self, value: Value) -> Statement:
        name = self.random.choice("ab")
        return assign(name, combine("{} * 3 + {}", lambda old, new: old * 3 + new, variable(name), value))

    def shuffle(self, place: Place) -> Statement:
        distance, given = self.random.randrange(1, 9), self.value(place, 1)
        forms: dict[str, tuple[str, Callable[[int], int]]] = {
            "xor": (f"{{0}} ^ {distance}", lambda lane: lane ^ distance),
            "up": (
                f"{{0}} < {distance} ? {{0}} : {{0}} - {distance}",
                lambda lane: lane - distance * (lane >= distance),
            ),
            "down": (
                f"{{0}} + {distance} < 32 ? {{0}} + {distance} : {{0}}",
                lambda lane: lane + distance * (lane + distance < LANES),
            ),
        }
        if kind := self.random.choice([*forms, ""]):
            source, text = combine(*forms[kind], variable("lane")), f"__shfl_{kind}({given.text}, {distance})"
        else:
            source, text = remainder(self.value(place, 1), LANES), f"__shfl({given.text}, source)"

        def received(warp: Warp, active: set[int], lane: int) -> int:
            other = warp.variables[lane]["source"]
            return given.of(warp, active, other) if other in active else 0

        is_there = combine(
            "({} >> {} & 1)",
            lambda mask, lane: mask >> lane & 1,
            vote("ballot", constant(1)),
            variable("source"),
        )
        kept = combine("{} * {}", operator.mul, is_there, Value(text, received))
        return sequence(assign("source", source), self.mix_in(kept))

    def simple(self, place: Place) -> Statement:
        drawn = self.random.random()
        if drawn < 0.4 and place.may_share:
            index = self.own_index(place)
            old = shared_at(index) if self.random.random() < 0.4 else variable("a")
            return store(
                index, combine("{} * 3 + {}", lambda old, new: old * 3 + new, old, self.value(place))
            )
        if drawn < 0.55:
            return self.shuffle(place)
        if drawn < 0.65:
            return self.mix_in(vote("ballot", self.test(place)))
        if drawn < 0.8 and place.depth > 0:
            return jump(self.random.choice(place.jumps), self.condition(place))
        read = shared_at(self.any_index(place))
        return self.mix_in(read if place.may_share else self.value(place))

    def block(self, place: Place) -> Statement:
        inner = replace(place, depth=place.depth + 1)
        return sequence(*(self.statement(inner) for _ in range(self.random.randint(2, 3))))

    def statement(self, place: Place) -> Statement:
        if self.random.random() > (DEEPEST - place.depth) / (DEEPEST + 2):
            return self.simple(place)
        drawn = self.random.random()
        if drawn < 0.3:
            return branch(self.condition(place), self.block(place), sequence())
        if drawn < 0.5:
            sides = [self.block(place), self.block(replace(place, may_share=False))]
            return branch(self.condition(place), *self.random.sample(sides, 2))
        if drawn < 0.9:
            jumps = (*place.jumps, "break", "break", "continue", "continue")
            body = self.block(replace(place, jumps=jumps, counters=(*place.counters, f"i{place.depth}")))
            return loop(f"i{place.depth}", remainder(self.value(replace(place, may_share=False), 1), 4), body)
        return call(
            self.block(replace(place, jumps=("return",))), self.random.choice(["noinline", "always_inline"])
        )


def results(body: Statement, blocks: int, threads: int) -> list[int]:
    """A thread that returns early leaves its result 0."""
    out = []
    for block in range(blocks):
        for first in range(0, threads, LANES):
            lanes = range(min(LANES, threads - first))
            inputs = [
                wrap(((block * threads + first + lane) % INPUTS + 1) * 2654435761) >> 7 for lane in lanes
            ]
            variables = {lane: {"a": inputs[lane], "b": block, "lane": lane, "i0": 0} for lane in lanes}
            warp = Warp(variables, [first // LANES * WORDS + i for i in range(WORDS)], {"return": set()})
            ended = body.run(warp, set(lanes))
            for lane, own in variables.items():
                out.append(
                    wrap(own["a"] + 5 * own["b"] + 7 * sum(warp.shared[lane::LANES])) if lane in ended else 0
                )
    return out


def kernel(name: str, body: Statement, qualifier: str) -> list[str]:
    lines = [
        f"__shared__ uint32_t memory[2 * {WORDS}];",
        "const uint32_t t = threadIdx.x, lane = t % warpSize, id = blockIdx.x * blockDim.x + t;",
        f"for (uint32_t i = t; i < 2 * {WORDS}; i += blockDim.x) memory[i] = i;",
        "__syncthreads();",
        f"{qualifier}uint32_t* const s = memory + t / warpSize * {WORDS};",
        "uint32_t a = in[id % kInputs], b = blockIdx.x, source, i0 = 0, i1, i2;",
        *body.lines,
        "out[id] = a + 5 * b + 7 * (s[lane] + s[lane + 32] + s[lane + 64]);",
    ]
    return braced(f'extern "C" __global__ void {name}({PARAMETERS})', lines)


def program(seed: int, count: int) -> tuple[str, str]:
    """Returns the source, and what it must print."""
    definitions, cases, output = [], [], ""
    for index in range(count):
        writer, kind = Writer(f"{seed} {index}"), ("plain", "volatile")[index % 2]
        name = f"{kind}_{seed}_{index}"
        body = sequence(*(writer.statement(Place()) for _ in range(4)))
        blocks, threads = writer.random.choice([(1, 32), (2, 32), (1, 64), (1, 45), (3, 7)])
        definitions += kernel(name, body, "volatile " if kind == "volatile" else "")
        cases.append((name, (blocks, 1, 1), (threads, 1, 1)))
        output += (
            " ".join([name, *(f"{value:x}" for value in [0] * TOTALS + results(body, blocks, threads))])
            + "\n"
        )
    return whole_program(definitions, cases), output


if __name__ == "__main__":
    print(program(int(sys.argv[1]), int(sys.argv[2]))[0], end="")
