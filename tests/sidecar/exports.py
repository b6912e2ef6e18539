"""Tests of `export` that need Triton itself. test_triton.py runs this file with a Python that has it."""

import json
import re
import sys
import tempfile
import unittest
from pathlib import Path

import triton
import triton.language as tl
from kernspect.triton import export


@triton.jit
def add(x, out, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(x + index, mask=index < n) + 1, mask=index < n)


@triton.jit
def copy_tile(tile, out):
    tl.store(out + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :], tile.load([0, 0]))


@triton.jit
def scale(pair, factors):
    index = tl.arange(0, 32)
    tl.store(pair[1] + index, tl.load(pair[0] + index).to(tl.float32) * factors[0] + factors[1][0])


def export_add(folder, **changes):
    common = {"signature": {"x": "*fp32:16", "out": "*fp32:16", "n": "i32"}, "constants": {"BLOCK": 256}}
    rules = {"grid": "ceil(n/256)", "shapes": {"out": "n"}, "count": "n"}
    return export(add, folder, **{**common, **rules, **changes})


class ExportingAgain(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.sidecar = export_add(self.folder).with_suffix(".json")

    def edit(self, old, new):
        assert old in self.sidecar.read_text()
        self.sidecar.write_text(self.sidecar.read_text().replace(old, new))

    def is_refused(self, message, error=FileExistsError, **changes):
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        problem = ""
        try:
            export_add(self.folder, **changes)
        except error as refusal:
            problem = str(refusal)
        return re.search(message, problem) and before == {
            path: path.read_bytes() for path in self.folder.iterdir()
        }

    def test_another_variant_is_refused_until_it_may_overwrite(self):
        assert self.is_refused("its constants; give this export another name=", constants={"BLOCK": 512})
        assert self.is_refused("its signature", signature={"x": "*fp32", "out": "*fp32", "n": "i32"})
        assert self.is_refused("its options", num_stages=2)
        assert self.is_refused("its arch", arch=90)
        export_add(self.folder, constants={"BLOCK": 512}, overwrite=True)
        assert json.loads(self.sidecar.read_text())["triton_constants"] == {"BLOCK": 512}

    def test_what_export_did_not_write_is_kept(self):
        self.sidecar.unlink()
        (self.folder / "add.ptx").write_text("// Written by hand.")
        assert self.is_refused("holds other code")

    def test_a_slip_is_not_swallowed(self):
        assert self.is_refused("'num_wraps' is no option", TypeError, num_wraps=8)
        assert self.is_refused("name must be", ValueError, name="../add")

    def test_edits_stay_while_other_values_change(self):
        self.edit("ceil(n/256)", "ceil(n / 256)")
        self.edit('"name": "x",', '"name": "x", "description": "Größe",')
        export_add(self.folder, shapes={"out": "same(x)"})
        sidecar = json.loads(self.sidecar.read_text())
        x, out = sidecar["parameters"][:2]
        assert (sidecar["grid"], x["description"], out["shape_rule"]) == ("ceil(n / 256)", "Größe", "same(x)")
        assert self.is_refused("for grid, which this export would change", grid="n")

    def test_comments_and_an_encoding_stay(self):
        self.edit('"format": 1,', '"format": 1, // "Reviewed".')
        self.sidecar.write_text(self.sidecar.read_text(), encoding="utf-16")
        before = self.sidecar.read_bytes()
        export_add(self.folder)
        assert self.sidecar.read_bytes() == before
        assert self.is_refused("would lose its comments", grid="n")

    def test_a_sidecar_with_no_checksums_keeps_its_edits(self):
        sidecar = json.loads(self.sidecar.read_text())
        for key in ("triton_export", "blocks_per_program", "cooperative_launch"):
            del sidecar[key]
        self.sidecar.write_text(json.dumps({**sidecar, "description": "Mine."}))
        assert self.is_refused("its constants", constants={"BLOCK": 512})
        assert self.is_refused("its arch", arch=90)
        export_add(self.folder)
        assert json.loads(self.sidecar.read_text())["description"] == "Mine."


def export_for_launching(folder):
    export_add(folder, name="add_256")
    export_add(folder, name="add_64", constants={"BLOCK": 64}, grid="ceil(n/64)")
    export_add(folder, name="pairs", arch=90, num_ctas=2)
    export_add(folder, name="cooperative", arch=90, launch_cooperative_grid=True)
    for arch in (80, 90):
        export(
            copy_tile,
            folder,
            signature={"tile": "tensordesc<fp32[16,16]>", "out": "*fp32"},
            grid="1",
            arch=arch,
            name=f"tile_{arch}",
        )
    export(scale, folder, signature={"pair": ("*fp8e5", "*fp32:16"), "factors": ("fp32", ("i32",))}, grid="1")


if __name__ == "__main__":
    export_for_launching(sys.argv[1])
    unittest.main(argv=sys.argv[:1])
