"""A name from a file stays text."""

import json
import re
import subprocess
import zipfile

import pytest
from seeds import archive_member
from support import FIXTURES, KERNSPECT, report

# Escape, a C1 control in UTF-8, a right-to-left override, and a byte that is no UTF-8.
EVIL = b"\x1b\xc2\x9b\xe2\x80\xae\xff"
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def with_name(fixture, name):
    return (FIXTURES / fixture).read_bytes().replace(name, EVIL.ljust(len(name), b"x"))


FILES = {
    "cubin": with_name("layouts.sm_80.cubin", b"overaligned"),
    "amdgpu": with_name("hip/gfx90a.hsaco", b"structured"),
    "riscv": with_name("hip/rv32.elf", b"structured"),
    "ptx": with_name("layouts.ptx", b"overaligned"),
    "member": b"!<arch>\n" + archive_member("#1/7", EVIL + (FIXTURES / "saxpy.o").read_bytes()),
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    "words",
    [
        ["list"],
        ["list", "--images"],
        ["inspect", "--verbose"],
        ["inspect", "absent"],
        ["check", "--max-registers", "1"],
        ["size"],
        ["compat", "--gpu", "sm_70"],
        ["diff", FIXTURES / "saxpy.o"],
        ["run", "*", "--device", "cpu"],
        ["stub"],
        ["sidecar"],
    ],
    ids=lambda words: "".join(str(word)[:9] for word in words[:2]),
)
def test_output_is_valid_utf_8_with_no_control_characters(words, kind, tmp_path):
    (tmp_path / "k").write_bytes(FILES[kind])
    for flags in ([], ["--json"]):
        result = subprocess.run(
            [KERNSPECT, words[0], tmp_path / "k", *words[1:], *flags], capture_output=True, check=False
        )
        assert result.returncode in (0, 1, 2)
        assert not CONTROLS.search(result.stderr.decode() + result.stdout.decode())
        assert flags or "\u202e" not in result.stderr.decode() + result.stdout.decode()
        assert result.stdout or result.stderr
    assert "document" in json.loads(result.stdout)


def test_extract_stays_in_its_folder_and_keeps_every_image(tmp_path):
    with zipfile.ZipFile(tmp_path / "k.zip", "w") as archive:
        for name in ("../../up.cubin", str(tmp_path / "absolute.cubin"), "a/same.cubin", "b/same.cubin"):
            archive.writestr(zipfile.ZipInfo(name), (FIXTURES / "layouts.sm_80.cubin").read_bytes())
        bundle = (FIXTURES / "hip" / "plain.hipfb").read_bytes()
        archive.writestr("bundle", bundle.replace(b"gfx90a:xnack-", b"gfx90a:/../x-"))
    folder = tmp_path / "a" / "b"
    written = report("extract", tmp_path / "k.zip", "-o", folder, code=None)["images"]
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "k.zip"]
    assert {path.parent for path in files} == {folder}
    assert len(files) == len(written) >= 5
