"""Past a limit there is a refusal that names it, within 512 MiB and ten seconds of CPU time."""

import resource
import struct
import zipfile

import pytest
from seeds import archive_member
from support import EXAMPLES, FIXTURES, HEADER, IS_SANITIZED, kernspect, report, write_ptx

FATBIN = (FIXTURES / "saxpy.zstd.fatbin").read_bytes()


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not IS_SANITIZED:  # AddressSanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))


def refusal(*words, **options):
    result = kernspect(*words, "--threads", 2, code=None, preexec_fn=cap, **options)
    assert result.returncode != 0
    return result.stderr


def claiming(size):
    """A fatbin whose first entry says that it decompresses to `size`."""
    return FATBIN[: 16 + 56] + struct.pack("<Q", size) + FATBIN[16 + 64 :]


def nested(depth):
    content = (EXAMPLES / "saxpy.ptx").read_bytes()
    for _ in range(depth):
        content = b"!<arch>\n" + archive_member("inner/", content)
    return content


def ptx(body):
    return f"{HEADER}.entry k() {{ {body} }}".encode()


PAST_THE_DEFAULTS = {
    "large image": ("image-bytes", claiming(1 << 40)),
    "many large images": ("unpacked-bytes", claiming(1 << 30) * 40),
    "large bundle": ("unpacked-bytes", b"CCOB" + struct.pack("<HHQQQ", 3, 1, 40, 1 << 50, 0) + bytes(8)),
    "archives": ("container-depth", nested(1000)),
    "braces": ("ptx-nesting", ptx("{" * 100_000 + "}" * 100_000)),
    "parentheses": (
        "ptx-nesting",
        ptx(".reg .b32 r; mov.b32 r, " + "(" * 100_000 + "1" + ")" * 100_000 + ";"),
    ),
    "registers": ("ptx-registers", ptx(".reg .b32 %r<2000000000>;")),
}


@pytest.mark.parametrize("case", PAST_THE_DEFAULTS)
def test_a_small_file_cannot_ask_for_much(case, tmp_path):
    limit, content = PAST_THE_DEFAULTS[case]
    (tmp_path / "k").write_bytes(content)
    assert f"the limit {limit} is" in refusal("inspect", tmp_path / "k")


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("image-bytes=1K", "saxpy.zstd.fatbin"),
        ("unpacked-bytes=4K", "saxpy.zstd.fatbin"),
        ("images=2", "saxpy.o"),
        ("images=2", "linked.a"),
        ("images=2", "hip"),
        ("kernels=6", "layouts.sm_80.cubin"),
        ("kernels=6", "race.ptx"),
        ("ptx-instructions=20", "race.ptx"),
        ("ptx-registers=20", "race.ptx"),
        ("sidecar-bytes=10", EXAMPLES / "vector_add.ptx"),
    ],
)
def test_a_limit_is_set_by_flag_or_variable(setting, name):
    wanted = f"the limit {setting.split('=')[0]} is"
    assert wanted in refusal("inspect", FIXTURES / name, "--limit", setting)
    assert wanted in refusal("inspect", FIXTURES / name, env={"KERNSPECT_LIMITS": setting})
    assert "the limit" not in kernspect("inspect", FIXTURES / name, code=None).stderr


def test_a_limit_can_be_raised(tmp_path):
    (tmp_path / "k").write_bytes(nested(20))
    assert "saxpy" in kernspect("list", tmp_path / "k", "--limit", "container-depth=20").stdout


@pytest.mark.parametrize(
    ("setting", "message"), [("imags=1", "there is no limit 'imags'"), ("images=0", "must be from 1")]
)
def test_a_bad_setting_is_bad_usage(setting, message):
    assert message in kernspect("list", FIXTURES / "saxpy.o", "--limit", setting, code=2).stderr
    for document in (
        report("list", FIXTURES / "saxpy.o", "--limit", setting, code=2),
        report("list", FIXTURES / "saxpy.o", env={"KERNSPECT_LIMITS": setting}, code=2),
    ):
        assert message in document["errors"][0]["message"]


def test_an_endless_stream_and_a_zip_of_zeros(tmp_path):
    assert "the limit stream-bytes is" in refusal("list", "/dev/zero", "--limit", "stream-bytes=16M")
    with zipfile.ZipFile(tmp_path / "z", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("k", FATBIN + bytes(20 << 20))
    assert "the limit unpacked-bytes is" in refusal("list", tmp_path / "z", "--limit", "unpacked-bytes=16M")


def test_device_memory(tmp_path):
    launch = ["run", EXAMPLES / "saxpy.ptx", "saxpy", "--device", "cpu", "--grid", 1, 1, 1]
    assert "the limit device-bytes is" in refusal(*launch, "f32[1]", f"f32[{1 << 36}]")
    assert "the limit device-bytes is" in refusal(
        *launch, "f32[200000]", "f32[200000]", "--limit", "device-bytes=1M"
    )
    path = write_ptx(tmp_path, f".global .b8 big[{1 << 38}];\n.entry k() {{ st.global.u8 [big], 1; }}")
    assert "the limit device-bytes is" in refusal("run", path, "k", "--device", "cpu", "--grid", 1)


def test_deep_json_rules_and_array_headers(tmp_path):
    path = write_ptx(tmp_path, ".entry k(.param .u64 p) { ret; }")
    (tmp_path / "k.json").write_text('{"name": "k", "x": ' + "[" * 100_000 + "]" * 100_000 + "}")
    assert "nested" in refusal("inspect", path)
    (tmp_path / "k.json").write_text('{"name": "k", "grid": "' + "(" * 100_000 + "1" + ")" * 100_000 + '"}')
    assert "k.json" in refusal("inspect", path)
    header = b"{'descr': " + b"[" * 60_000
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
    assert "x.npy" in refusal("run", path, "k", "--no-sidecar", "--grid", 1, tmp_path / "x.npy")


def test_the_longest_real_names_are_within_the_limits(tmp_path):
    name = f"_Z2480{'k' * 2480}Pf"
    path = write_ptx(tmp_path, f".entry {name}(.param .u64 p) {{ ret; }}")
    assert f"{'k' * 2480}(" in kernspect("inspect", path, preexec_fn=cap).stdout
