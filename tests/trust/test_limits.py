"""Past a limit there is a refusal that names it, within 512 MiB and ten seconds of CPU time."""

import gzip
import resource
import struct
import zipfile

import pytest
from seeds import SMALL_PTX, archive_member, coff_object, tar_of, zip_of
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


def nested(depth, wrap=lambda content: b"!<arch>\n" + archive_member("inner/", content)):
    content = (EXAMPLES / "saxpy.ptx").read_bytes()
    for _ in range(depth):
        content = wrap(content)
    return content


def ptx(body):
    return f"{HEADER}.entry k() {{ {body} }}".encode()


PAST_THE_DEFAULTS = {
    "large image": ("image-bytes", claiming(1 << 40)),
    "many large images": ("unpacked-bytes", claiming(1 << 30) * 40),
    "large bundle": ("unpacked-bytes", b"CCOB" + struct.pack("<HHQQQ", 3, 1, 40, 1 << 50, 0) + bytes(8)),
    "archives": ("container-depth", nested(1000)),
    "zips": ("container-depth", nested(100, lambda content: zip_of({"inner": content}))),
    "tar files": ("container-depth", nested(30, lambda content: gzip.compress(tar_of({"inner": content})))),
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


def test_packages_within_packages_share_one_allowance(tmp_path):
    (tmp_path / "z").write_bytes(
        nested(6, lambda content: zip_of({str(index): content for index in range(30)}))
    )
    assert "the limit unpacked-bytes is" in refusal("list", tmp_path / "z", "--limit", "unpacked-bytes=16M")
    (tmp_path / "t").write_bytes(gzip.compress(tar_of({"zeros": bytes(20 << 20), "k": FATBIN})))
    assert "the limit unpacked-bytes is" in refusal("list", tmp_path / "t", "--limit", "unpacked-bytes=16M")


@pytest.mark.parametrize(
    "piece",
    [b".version 8.0 ", SMALL_PTX[:-2], FATBIN[:40], b"CCOB\2\0\1\0", b"\x7fELF\2\1" + bytes(12) + b"\xbe\0"],
)
def test_data_made_of_false_starts_is_searched_in_time(piece, tmp_path):
    (tmp_path / "k").write_bytes(coff_object(".rdata", piece * ((4 << 20) // len(piece))))
    assert refusal("list", tmp_path / "k").startswith(str(tmp_path / "k"))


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


@pytest.mark.parametrize(
    ("depth", "body"),
    [
        (10_000, "call BELOW;"),
        (10_000, ".reg .b32 %r; mov.u32 %r, 1; call BELOW;"),
        (60, "call BELOW; call BELOW;"),
    ],
    ids=["chain", "chain with dead registers", "tree"],
)
def test_inlining_deep_calls_takes_little_memory(depth, body, tmp_path):
    """Each function optimises to nothing, but its copies still bring their labels and registers."""
    functions = [f".func f{i}() {{ {body.replace('BELOW', f'f{i - 1}')} ret; }}" for i in range(1, depth)]
    kernel = f""".entry k(.param .u64 out) {{ .reg .pred %p; .reg .b32 %t; .reg .b64 %a;
      mov.u32 %t, %tid.x; setp.ne.u32 %p, %t, 0; @%p call f{depth - 1};
      ld.param.u64 %a, [out]; st.global.u32 [%a], 7; ret; }}"""
    (tmp_path / "k.ptx").write_text("\n".join([HEADER, ".func f0() { ret; }", *functions, kernel]))
    launch = ("k", "u32[1]", "--device", "cpu", "--grid", 1, "--block", 1)
    assert "u32[1]: 7" in kernspect("run", tmp_path / "k.ptx", *launch, preexec_fn=cap).stdout
