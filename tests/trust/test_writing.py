"""What cannot be written gives an error, and leaves the folder as it was."""

import ctypes
import os
import resource
import shutil
import subprocess

import pytest
from support import EXAMPLES, FIXTURES, KERNSPECT, kernspect

COMMANDS = {
    "extract": ["extract", "k.ptx", "-o", "."],
    "sidecar": ["sidecar", "k.ptx"],
    "size": ["size", "k.ptx", "--html", "old"],
    "run": ["run", "k.ptx", "saxpy", "--grid", 1, 0, 1, "null", "f32[99]", "--save", "3=old"],
    "stub": ["stub", FIXTURES / "hip" / "rv64.elf", "-o", "old"],
    "vxbin": ["vxbin", FIXTURES / "hip" / "rv64.elf", "--metadata", "-o", "old"],
}


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


def obey_permissions():
    """Root does not, until it gives up CAP_DAC_OVERRIDE."""
    drop_capability, override = 24, 1
    ctypes.CDLL(None).prctl(drop_capability, override, 0, 0, 0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    shutil.copy(EXAMPLES / "saxpy.ptx", tmp_path / "k.ptx")
    (tmp_path / "old").write_text("precious")
    yield tmp_path
    tmp_path.chmod(0o700)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk(command, folder):
    before = contents(folder)
    assert (
        "cannot write it: File too large"
        in kernspect(*COMMANDS[command], cwd=folder, preexec_fn=fill_the_disk, code=2).stderr
    )
    assert contents(folder) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_a_read_only_folder(command, folder):
    before = contents(folder)
    folder.chmod(0o500)
    if subprocess.run(["test", "-w", folder], preexec_fn=obey_permissions, check=False).returncode == 0:
        pytest.skip("this user may write anywhere")
    assert (
        "Permission denied"
        in kernspect(*COMMANDS[command], cwd=folder, preexec_fn=obey_permissions, code=2).stderr
    )
    assert contents(folder) == before


@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
def test_lost_output(flags):
    reader, closed = os.pipe()
    os.close(reader)
    for output, cause in ((closed, "Broken pipe"), (os.open("/dev/full", os.O_WRONLY), "No space left")):
        result = subprocess.run(
            [KERNSPECT, "list", FIXTURES / "saxpy.o", *flags],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
        os.close(output)
        assert result.returncode == 2
        assert cause in result.stderr
