"""The cases in tests/cases/ptx, whose layouts and verdicts come from ptxas."""

import json
import random
import re

import pytest
from support import CASES, kernels, kernspect, report

FOLDER = CASES / "ptx"
MANIFEST = json.loads((FOLDER / "MANIFEST.json").read_text())
GOOD = [name for name in MANIFEST if not name.startswith("bad_")]


def expected(name):
    return json.loads((FOLDER / f"{name}.expect.json").read_text())


def assert_direction(found, wanted):
    if "direction" in wanted:
        assert found["direction"] in (
            wanted["direction"] if isinstance(wanted["direction"], list) else [wanted["direction"]]
        )


@pytest.mark.parametrize("name", GOOD)
def test_a_valid_case_has_the_expected_signature(name):
    found = kernels(FOLDER / f"{name}.ptx", "--arch", MANIFEST[name]["arch"])
    wanted = expected(name)["kernels"]
    assert [each["name"] for each in found] == [each["name"] for each in wanted]
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours["shared_memory_static"] == theirs["shared_static"]
        for parameter, facts in zip(ours["parameters"], theirs["params"], strict=True):
            assert (parameter["offset"], parameter["size"]) == (facts["offset"], facts["size"])
            assert parameter["is_pointer"] == facts.get("is_pointer", parameter["is_pointer"]), (
                ours["name"],
                parameter,
            )
            assert_direction(parameter, facts)
            fields = facts.get("pointer_fields", parameter["pointer_fields"])
            for field, wanted_field in zip(parameter["pointer_fields"], fields, strict=True):
                assert field["offset"] == wanted_field["offset"]
                assert_direction(field, wanted_field)
    kernspect("check", FOLDER / f"{name}.ptx")


@pytest.mark.parametrize("name", sorted(set(MANIFEST) - set(GOOD)))
def test_an_invalid_case_fails_on_the_expected_line(name):
    path = FOLDER / f"{name}.ptx"
    error = report("check", path, code=2 if name == "bad_empty" else 1)["errors"][0]
    assert error["line"] == (expected(name)["line"] or error["line"])
    assert kernspect("inspect", path, code=None).returncode != 0


TOKEN = re.compile(
    r'"[^"]*"|//[^\n]*|/\*.*?\*/|\d[\d.]*[eE][-+]\d+|[%.\w$]+(?:::[\w.]+)*|<<|>>|\S', re.DOTALL
)
GAPS = [" ", "\t", "\n", "\r\n", " /* .entry x( { */ ", " // } st.global.u32 [%rd1], 0;\n", "\n\n  "]


def disguise(text, generator):
    """The same program with other comments, whitespace and register names."""
    prefixes = set(re.findall(r"(%[a-z]+)<\d+>", text))
    names = {
        prefix: generator.choice(["%", "_", "$"]) + f"q{generator.getrandbits(24):x}_"
        for prefix in sorted(prefixes)
    }
    tokens = []
    for token in TOKEN.findall(text):
        if token.startswith(("//", "/*")):
            continue
        prefix = token.rstrip("0123456789")
        tokens.append(names[prefix] + token[len(prefix) :] if prefix in names else token)
    return "".join(token + generator.choice(GAPS) for token in tokens)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "path",
    [FOLDER / f"{name}.ptx" for name in GOOD] + sorted((CASES / "triton").glob("*.ptx")),
    ids=lambda path: path.stem,
)
def test_comments_whitespace_and_register_names_change_nothing(path, seed, tmp_path):
    disguised = tmp_path / "k.ptx"
    disguised.write_text(disguise(path.read_text(encoding="utf-8-sig").rstrip("\0"), random.Random(seed)))
    assert kernels(disguised) == kernels(path)
