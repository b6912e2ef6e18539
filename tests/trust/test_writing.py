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


SAXPY = ["run", "k.ptx", "saxpy", "--grid", 1, 0, 1, "f32[1]", "f32[2]"]


@pytest.mark.parametrize("other", ["./old", "soft", "hard", "sub/../old"])
def test_two_saves_to_one_file_are_refused(other, folder):
    (folder / "soft").symlink_to("old")
    (folder / "hard").hardlink_to(folder / "old")
    (folder / "sub").mkdir()
    kernspect(*SAXPY, "--save", "2=old", "--save", f"3={other}", cwd=folder, code=2)
    assert (folder / "old").read_text() == "precious"


def test_two_saves_to_one_new_file_are_refused(folder):
    (folder / "soft").symlink_to("new")
    kernspect(*SAXPY, "--save", "2=new", "--save", "3=soft", cwd=folder, code=2)
    assert not (folder / "new").exists()


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_saving_to_standard_output_appends_only_the_bytes(name, folder):
    command = [KERNSPECT, *map(str, SAXPY), "--save", f"3={name}"]
    piped = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    assert (piped.stdout, b"saved" in piped.stderr) == (bytes(8), True)
    with (folder / "old").open("ab") as file:
        subprocess.run(command, cwd=folder, stdout=file, stderr=subprocess.DEVNULL, check=True)
    assert (folder / "old").read_bytes() == b"precious" + bytes(8)


@pytest.mark.parametrize("command", ["size", "run", "stub", "vxbin"])
def test_a_read_only_file_stays(command, folder):
    (folder / "old").chmod(0o444)
    if (
        subprocess.run(["test", "-w", folder / "old"], preexec_fn=obey_permissions, check=False).returncode
        == 0
    ):
        pytest.skip("this user may write anywhere")
    assert (
        "Permission denied"
        in kernspect(*COMMANDS[command], cwd=folder, preexec_fn=obey_permissions, code=2).stderr
    )
    assert (folder / "old").read_text() == "precious"
