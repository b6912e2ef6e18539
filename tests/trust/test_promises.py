"""What a release stored opens whole in every later one. Never regenerate a file in fixtures/promised."""

import json
import shutil
import struct

import pytest
from support import FIXTURES, column, kernel, kernels, kernspect, report

PROMISED = FIXTURES / "promised"


def holds(found, stored):
    """Whether all that was stored is there. More may have been added, and what was unknown may be known."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return stored is None or found == stored


def test_a_sidecar_that_a_person_wrote(tmp_path):
    result = report("inspect", PROMISED / "edited.1.ptx")
    (found,) = result["kernels"]
    assert result["warnings"] == []
    assert column(found, "name") == ["A", "B", "C", "n"]
    assert found["parameters"][2]["shape_rule"] == "broadcast(A, B)"
    assert (column(found, "alignment")[0], found["parameters"][3]["multiple_of"]) == (16, 2)
    assert (found["block"], found["shared_memory_dynamic"], found["shared_memory_carveout"]) == (
        [128, 1, 1],
        16,
        50,
    )
    assert (found["metadata"]["tags"], found["metadata"]["ourOwnKey"]) == (["math"], {"kept": True})
    assert report("run", PROMISED / "edited.1.ptx", "vector_add", "A=f32[300]", "B=f32[300]")["grid"] == [
        3,
        1,
        1,
    ]


@pytest.mark.parametrize("name", ["layouts.ptx", "hip/rv32.elf"])
def test_a_sidecar_that_we_wrote(name, tmp_path):
    path = tmp_path / (FIXTURES / name).name
    shutil.copy(FIXTURES / name, path)
    stored = (PROMISED / f"{path.stem}.1.json").read_text()
    path.with_suffix(".json").write_text(stored)
    assert report("check", path)["warnings"] == []
    kernspect("sidecar", path)
    assert holds(json.loads(path.with_suffix(".json").read_text()), json.loads(stored))


@pytest.mark.parametrize("name", ["saxpy.o", "hip/rv32.elf", "hip/gfx90a.hsaco"])
def test_a_saved_inspection(name):
    saved = PROMISED / f"{(FIXTURES / name).stem}.inspection.1.json"
    assert report("diff", saved, FIXTURES / name)["changes"] == []
    assert holds(kernels(FIXTURES / name), json.loads(saved.read_text())["kernels"])


def test_a_vxbin_with_metadata():
    (_, mixed) = kernel(PROMISED / "described.1.vxbin", "by_value")["parameters"]
    assert [(each["name"], each["offset"], each["size"]) for each in mixed["fields"]] == [
        ("tag", 0, 1),
        ("count", 4, 4),
        ("data", 8, 4),
        ("size", 12, 4),
    ]
    assert report("diff", PROMISED / "described.1.vxbin", FIXTURES / "hip" / "rv32.elf")["breaking"] is False


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    path = shutil.copy(FIXTURES / "layouts.ptx", tmp_path)
    newer = (PROMISED / "layouts.1.json").read_text().replace('"format": 1', '"format": 2')
    (tmp_path / "layouts.json").write_text(newer)
    (tmp_path / "saved").write_text(
        (PROMISED / "saxpy.inspection.1.json").read_text().replace('"format": 1', '"format": 2')
    )
    vxbin = (PROMISED / "described.1.vxbin").read_bytes()
    (tmp_path / "vxbin").write_bytes(vxbin[:32] + struct.pack("<I", 2) + vxbin[36:])
    for words in (
        ["inspect", path],
        ["sidecar", path],
        ["diff", tmp_path / "saved", path],
        ["inspect", tmp_path / "vxbin"],
    ):
        result = kernspect(*words, code=None)
        assert result.returncode != 0
        assert "upgrade kernspect" in result.stderr
    assert (tmp_path / "layouts.json").read_text() == newer
