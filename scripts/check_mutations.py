#!/usr/bin/env python3
"""Measures how closely `check` follows ptxas, on seeded mutations of valid instructions.

tests/ptx/valid_instructions.txt has instructions for every row of the opcode table. A mutation changes one
thing about one of them: a modifier, a type, an operand, the module's target or its version. Each becomes a
kernel on a line of its own, so one run of ptxas judges hundreds, and its messages say which it refuses.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
KERNSPECT = Path(os.environ.get("KERNSPECT_BUILD", ROOT / "build")) / "bin" / "kernspect"
SAMPLES = ROOT / "tests" / "ptx" / "valid_instructions.txt"
TABLE = (ROOT / "src" / "ptx" / "opcodes.def").read_text()
OPCODES: list[str] = re.findall(r'^OPCODE\(\w+, "([^"]+)"', TABLE, re.MULTILINE)


def listed(*lines: str) -> list[str]:
    return " ".join(lines).split()


# Each target, with the first version of PTX that has it.
TARGETS = dict(
    pair.split("=")
    for pair in listed(
        "sm_20=2.3 sm_30=3.0 sm_35=3.1 sm_50=4.0 sm_53=4.2 sm_60=5.0 sm_61=5.0 sm_70=6.0 sm_72=6.1",
        "sm_75=6.3 sm_80=7.0 sm_86=7.1 sm_89=7.8 sm_90=7.8 sm_90a=8.0 sm_100=8.6 sm_100a=8.6 sm_100f=8.8",
        "sm_103a=8.8 sm_103f=8.8 sm_110a=9.0 sm_110f=9.0 sm_120=8.7 sm_120a=8.7 sm_120f=8.8 sm_121a=8.8",
    )
)
VERSIONS = listed(
    "2.3 3.0 3.1 3.2 4.0 4.1 4.2 4.3 5.0 6.0 6.1 6.2 6.3 6.4 6.5 7.0 7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8",
    "8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0",
)
REGISTER_TYPES = listed("pred b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 f32 f64")
TYPES = listed(*REGISTER_TYPES, "b1 b128 u4 s4 u16x2 s16x2 bf16 bf16x2 tf32 f32x2 e4m3 e5m2 e4m3x2 e2m1")
COMMON_WORDS = listed(
    "rn rz rm rp rni rzi rna ftz sat satfinite relu approx full lo hi wide cc sync aligned uni",
    "volatile relaxed acquire release cta gpu sys cluster nc ca cg and or add min v2 v4 eq lt ltu",
    "global shared local const param shared::cluster",
)
OTHER_OPERANDS = listed(
    "0 3 33 -1 1000 1.0 0f3f800000 _ %tid.x %clock64 g sh pa fn L [%b64_1] [g] !%pred_1",
    "{%b32_1,%b32_2} %b32_1|%pred_1",
)
DECLARATIONS = ".global .align 16 .b32 g[64]; .shared .align 16 .b32 sh[64]; .func fn() { ret; }"
FIRST_KERNEL_LINE = 5
PTXAS_SECONDS = 10


class Case(NamedTuple):
    target: str
    version: str
    words: tuple[str, ...]
    operands: tuple[str, ...]
    kind: str = "none"

    def text(self) -> str:
        return f"{'.'.join(self.words)} {', '.join(self.operands)}".strip()

    def opcode(self) -> str:
        """The longest row of the opcode table that this starts with."""
        spelling = ".".join(self.words).replace(".cta.", ".") + "."
        return max((name for name in OPCODES if spelling.startswith(name + ".")), key=len)


def read_samples() -> list[Case]:
    """In the file, `{%f32_1..4}` stands for a vector of four registers."""

    def spell_out(found: re.Match[str]) -> str:
        return ",".join(f"{found[1]}{index}" for index in range(1, int(found[2]) + 1))

    samples = []
    for line in SAMPLES.read_text().splitlines():
        if not line.startswith("//"):
            target, words, *operands = re.sub(r"(%\w+_)1\.\.(\d+)", spell_out, line).split()
            samples.append(Case(target, VERSIONS[-1], tuple(words.split(".")), tuple(operands)))
    return samples


class Mutator:
    def __init__(self, samples: list[Case], seed: int) -> None:
        self.random = random.Random(seed)
        self.by_opcode: dict[str, list[Case]] = defaultdict(list)
        for sample in samples:
            self.by_opcode[sample.opcode()].append(sample)
        self.all_words = sorted({word for sample in samples for word in sample.words[1:]})

    def modifier(self, case: Case) -> Case:
        """It drops, adds, replaces or moves one word."""
        first, *words = case.words
        relative = self.random.choice(self.by_opcode[case.opcode()])
        choices = self.random.choice([list(relative.words[1:]) or COMMON_WORDS, COMMON_WORDS, self.all_words])
        place = self.random.randrange(len(words)) if words else 0
        action = self.random.choice(["drop", "add", "replace", "move"]) if words else "add"
        word = words.pop(place) if action != "add" else ""
        if action == "replace":
            words.insert(place, self.random.choice(choices))
        elif action != "drop":
            words.insert(self.random.randint(0, len(words)), word or self.random.choice(choices))
        return case._replace(words=(first, *words))

    def type(self, case: Case) -> Case:
        """Mostly the registers change with the type, so that only the type can be at fault."""
        old = self.random.choice([word for word in case.words if word in TYPES] or [""])
        new = self.random.choice(TYPES)
        words = tuple(new if word == old else word for word in case.words) if old else (*case.words, new)
        if new not in REGISTER_TYPES or self.random.random() < 0.25:
            return case._replace(words=words)
        operands = tuple(each.replace(f"%{old}_", f"%{new}_") for each in case.operands)
        return case._replace(words=words, operands=operands)

    def operand(self, case: Case) -> Case:
        operands = list(case.operands)
        register = f"%{self.random.choice(REGISTER_TYPES)}_"
        other = self.random.choice([register + "1", self.random.choice(OTHER_OPERANDS)])
        place = self.random.randrange(len(operands)) if operands else 0
        actions = ["drop", "add", "replace", "replace", "retype", "shorten"]
        action = self.random.choice(actions) if operands else "add"
        if action == "retype":
            operands[place] = re.sub(r"%\w+_", register, operands[place], count=self.random.randint(0, 1))
        elif action == "shorten":
            operands[place] = re.sub(r",%\w+}", "}", operands[place])
        else:
            operands[place : place + (action != "add")] = [] if action == "drop" else [other]
        return case._replace(operands=tuple(operands))

    def target(self, case: Case) -> Case:
        return case._replace(target=self.random.choice(list(TARGETS)))

    def version(self, case: Case) -> Case:
        """The target is one that the version has, or else the header alone would be refused."""
        target = self.random.choice([case.target, self.random.choice(list(TARGETS))])
        versions = VERSIONS[VERSIONS.index(TARGETS[target]) :]
        return case._replace(target=target, version=self.random.choice(versions))

    def make(self, count: int) -> list[Case]:
        """The rows and the kinds of mutation take turns, and no case comes twice."""
        kinds: list[Callable[[Case], Case]] = [
            self.modifier,
            self.type,
            self.operand,
            self.target,
            self.version,
        ]
        cases: dict[Case, None] = {}
        while len(cases) < count:
            for mutate in kinds:
                for samples in self.by_opcode.values():
                    sample = self.random.choice(samples)
                    if (case := mutate(sample)) != sample:
                        cases[case._replace(kind=mutate.__name__)] = None
        return list(cases)[:count]


def write_module(path: Path, cases: dict[int, Case]) -> None:
    """Case n is on line FIRST_KERNEL_LINE + n, whichever others are left out."""
    any_case = next(iter(cases.values()))
    lines = [f".version {any_case.version}", f".target {any_case.target}", ".address_size 64", DECLARATIONS]
    for index in range(max(cases) + 1):
        text = cases[index].text() if index in cases else ""
        registers = "".join(f".reg .{name} %{name}_<260>; " for name in set(re.findall(r"%(\w+)_\d", text)))
        labels = "L: LT: .branchtargets L;" if "LT" in text else "L:"
        lines.append(text and f".entry k{index}(.param .u64 pa) {{ {registers}{labels} {text}; ret; }}")
    path.write_text("\n".join(lines) + "\n")


def ask_ptxas(ptxas: str, path: Path, cases: dict[int, Case]) -> dict[int, str]:
    """The message for each case that it refuses. It is asked again until all that is left compiles."""
    if not cases:
        return {}
    write_module(path, cases)
    target = next(iter(cases.values())).target
    gpu = target if int(target[3:].rstrip("af")) >= 75 else "sm_75"
    # Some operands of the wrong type send ptxas into an endless loop.
    command = [
        "timeout",
        "--verbose",
        str(PTXAS_SECONDS),
        ptxas,
        "-w",
        f"-arch={gpu}",
        str(path),
        "-o",
        str(path.with_suffix(".cubin")),
    ]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 0:
        return {}
    found = re.findall(r"line (\d+); (?:error|fatal) *: (.*)", result.stderr)
    refused = {int(line) - FIRST_KERNEL_LINE: message for line, message in reversed(found)}
    refused = {index: message for index, message in refused.items() if index in cases}
    rest = [index for index in cases if index not in refused]
    if not refused and len(rest) == 1:
        return {rest[0]: result.stderr.strip().partition("\n")[0] or "it crashed"}
    # A message from its later passes has no line, so halving must find the case.
    for part in [rest] if refused else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
        refused |= ask_ptxas(ptxas, path, {index: cases[index] for index in part})
    return refused


def ask_kernspect(path: Path, cases: dict[int, Case]) -> dict[int, str]:
    write_module(path, cases)
    output = subprocess.run([KERNSPECT, "check", "--json", path], capture_output=True, check=False).stdout
    refused = {each["line"] - FIRST_KERNEL_LINE: each["message"] for each in json.loads(output)["errors"]}
    if not set(refused) <= set(cases):
        raise RuntimeError(f"check found an error outside the kernels: {refused}")
    return refused


class Verdict(NamedTuple):
    """Each tool's message, which is empty if it accepts the case."""

    case: Case
    ptxas: str
    ours: str


def judge(cases: list[Case], ptxas: str) -> list[Verdict]:
    def judge_module(module: list[Case]) -> list[Verdict]:
        numbered = dict(enumerate(module))
        with tempfile.TemporaryDirectory() as folder:
            theirs = ask_ptxas(ptxas, Path(folder, "k.ptx"), numbered)
            ours = ask_kernspect(Path(folder, "k.ptx"), numbered)
        verdicts = [Verdict(case, theirs.get(n, ""), ours.get(n, "")) for n, case in numbered.items()]
        # One kernel can change what ptxas says of another, so each disagreement is tried again alone.
        is_alone = len(module) == 1
        return [
            each if is_alone or bool(each.ptxas) == bool(each.ours) else judge_module([each.case])[0]
            for each in verdicts
        ]

    by_header = defaultdict(list)
    for case in cases:
        by_header[case.target, case.version].append(case)
    modules = [group[at : at + 100] for group in by_header.values() for at in range(0, len(group), 100)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [verdict for verdicts in pool.map(judge_module, modules) for verdict in verdicts]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--verbose", action="store_true", help="also print what only ptxas refuses")
    options = parser.parse_args()
    verdicts = judge(Mutator(read_samples(), options.seed).make(options.count), options.ptxas)
    counts: Counter[tuple[str, str]] = Counter()
    for case, theirs, ours in verdicts:
        columns = {"all": True, "ptxas": theirs, "both": theirs and ours, "false": ours and not theirs}
        counts.update((kind, name) for kind in (case.kind, "all") for name in columns if columns[name])
        if bool(theirs) != bool(ours) and (ours or options.verbose):
            print("FALSE" if ours else "missed", case.target, case.version, case.text(), ours or theirs)
    print("| Mutated | Cases | ptxas refuses | `check` refuses those too | Only `check` refuses |")
    print("|---|---|---|---|---|")
    for kind in ("modifier", "type", "operand", "target", "version", "all"):
        total, refused, both, false = (counts[kind, name] for name in ("all", "ptxas", "both", "false"))
        print(f"| {kind} | {total:,} | {refused:,} | {both:,} ({both / refused:.2%}) | {false} |")
    return 0 if both >= 0.99 * refused and false == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
