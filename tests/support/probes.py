"""Builds the programs of tests/gpu/probes, and reads and writes what they and other questions answer."""

import hashlib
import re

from support import FIXTURES, ROOT
from support.programs import build

SOURCES = ROOT / "tests" / "gpu" / "probes"
PROBES = ("calls", "tensor_maps", "textures")
H100 = FIXTURES / "h100"


def build_probe(name, folder):
    flags = ["-std=c++20", "--extended-lambda", "-arch=compute_90", "-w", "-lcuda"]
    return build(folder / name, SOURCES / f"{name}.cu", *flags)


def cases_of(name):
    return re.findall(r"^CASE\((\w+)\)", (SOURCES / f"{name}.cu").read_text(), re.M)


def shortened(answer):
    return (
        hashlib.sha256(answer.encode()).hexdigest()[:12] if answer.startswith("bytes ") else answer.rstrip()
    )


def answers_in(text):
    lines = [line.split("\t") for line in text.splitlines() if "\t" in line]
    answers = {question: shortened(answer) for question, answer in lines}
    assert len(answers) == len(lines), "two questions have one name"
    return answers


def recorded(topic):
    return answers_in((H100 / f"{topic}.txt").read_text())


def write_answers(path, answers):
    path.write_text("".join(f"{question}\t{answer}\n" for question, answer in answers.items()))
