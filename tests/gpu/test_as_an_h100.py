"""The CPU device and the drop-in give the answers that a real H100 gave, which record.py has written down."""

import re

import numpy as np
import pytest
from support.cpu import JIT_MODULE
from support.operands import operand
from support.probes import H100, PROBES, answers_in, build_probe, cases_of, recorded
from support.programs import execute
from support.questions import HOLE, ask, digest_of

TOPICS = sorted({path.stem for path in H100.glob("*.txt")} - set(PROBES))
COMPILED = ("conversions", "floats", "integers", "warps_and_atomics")  # The JIT hands the others back.
TIERS = {
    "plain": (["--engine", "interpreter", "--no-optimize"], {"KERNSPECT_SIMD": "none"}),
    "vectors": (["--engine", "interpreter"], {}),
} | ({"jit": (["--engine", "jit"], {})} if JIT_MODULE.exists() else {})

# For each probe, patterns for the questions that we answer otherwise. Each must still match such a question.
DIFFERENCES = {
    "calls": [
        # Clocks, caches, buffers, and the card's place in its machine.
        r"attribute (13|32|34|36|37|38|40|108|126|134|139|140)$",
        r"limit [167]$",
        r"resident: \w+ in clusters of (4|8|16) ",
        r"cudaDeviceEnablePeerAccess",
        r"after a fault, \(cudaDeviceReset\(\), cudaMalloc",
        # Features that we lack, and so do not claim.
        r"attribute (44|96|110|112|114|116|117|118|119|121|124|128|129|141|142|144|145)$",
        r"the driver's error (202|916)$",
        # Bugs that the driver lets pass, and that are findings here.
        r"size = 2, cuLaunchKernel",
        r"in a (relaxed )?capture, cudaMemsetAsync\(memory, 0, 2000",
        # The driver leaves out what each block reserves, so that fewer blocks fit than were asked for.
        r"cudaOccupancyAvailableDynamicSMemPerBlock",
        # Both refuse, with different errors.
        r".*cudaMallocManaged.*cudaFreeAsync",
        r"cudaMemcpy2DToArray.*DeviceToHost",
        r"cuModuleLoadData.*sm_100",
    ],
    "tensor_maps": [
        r"a (load|store) that starts",  # Both fault, and a GPU calls it an illegal instruction.
        r"sum of type 8$",  # A GPU leaves a signalling NaN of f64 as it is.
    ],
    "textures": [],
}


@pytest.mark.parametrize(
    ("topic", "tier"),
    [(topic, tier) for topic in TOPICS for tier in TIERS if tier != "jit" or topic in COMPILED],
)
def test_each_form_of_an_instruction_gives_the_same_bits(topic, tier):
    wanted, (flags, env) = recorded(topic), TIERS[tier]
    answers = ask(list(wanted), "--gpu", "H100", *flags, env=env)
    assert len(wanted) > 50
    assert [each for each, words in answers.items() if digest_of(each, words) != wanted[each]] == []


def numbers(words, kind):
    if kind == "bf16":
        words = words << 16
    held = np.ascontiguousarray(words.T).view({"f16": "f2", "f64": "f8"}.get(kind, "f4"))
    with np.errstate(invalid="ignore"):
        return held[:, 0].astype("f8")


@pytest.mark.parametrize("question", np.load(H100 / "approximations.npz"))
def test_an_approximation_is_within_the_error_that_the_isa_allows_a_gpu(question):
    kind, name = HOLE.search(question)[2], question.split(".")[0]
    theirs = numbers(np.load(H100 / "approximations.npz")[question], kind)
    ours = numbers(ask([question], "--gpu", "H100")[question], kind)[: len(theirs)]
    relative, absolute = {"f16": (2**-9, 2**-24), "bf16": (2**-7, 0), "f64": (2**-19, 0)}.get(
        kind, (2**-21, 2**-148)
    )
    if name == "tanh":
        relative = max(relative, 2**-11)
    if name in ("sin", "cos", "lg2"):
        absolute = 2**-20
    if name in ("sin", "cos"):
        # Further out, a GPU's results get ever worse, and end as 0 and 1.
        is_near = ~(abs(numbers(np.array([operand(kind, 0)], "u4"), kind)[: len(theirs)]) > np.pi)
        ours, theirs = ours[is_near], theirs[is_near]
    np.testing.assert_allclose(ours, theirs, relative, absolute)


def agrees(ours, theirs):
    """A rough answer has numbers in 1,024ths."""
    if not (ours.startswith("about ") and theirs.startswith("about ")):
        return ours == theirs
    return np.allclose(*(np.array(each.split()[1:], int) for each in (ours, theirs)), 0, 28)


@pytest.mark.parametrize("name", PROBES)
def test_a_probe_gets_the_same_answers(name, tmp_path):
    program, ours, theirs = build_probe(name, tmp_path), {}, recorded(name)
    for case in cases_of(name):
        ours |= answers_in(execute("--gpu", "H100", program, case).stdout)
    assert len(theirs) > 100
    differing = [each for each in ours | theirs if not agrees(ours.get(each, ""), theirs.get(each, ""))]
    unknown = [each for each in differing if not any(re.match(known, each) for known in DIFFERENCES[name])]
    assert [(each, ours.get(each), theirs.get(each)) for each in unknown] == []
    assert [
        known for known in DIFFERENCES[name] if not any(re.match(known, each) for each in differing)
    ] == []
