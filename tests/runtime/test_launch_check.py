import numpy as np
import pytest
from support import EXAMPLES, FIXTURES, kernspect, report, write_ptx
from support.cpu import launch

SAXPY = [EXAMPLES / "saxpy.ptx", "saxpy", "--device", "cpu", "--grid", 1]
FILL = [FIXTURES / "layouts.ptx", "ops::fill<int>", "--device", "cpu", "--grid", 1]


def echo(folder, declaration, size):
    """A kernel that copies its first parameter to its second."""
    copies = "".join(f"ld.param.u8 %r, [v+{i}]; st.global.u8 [%p+{i}], %r;" for i in range(size))
    return write_ptx(
        folder,
        f".entry k(.param {declaration}, .param .u64 out) {{ .reg .b32 %r; .reg .b64 %p; "
        f"ld.param.u64 %p, [out]; {copies} ret; }}",
    )


@pytest.mark.parametrize(
    ("declaration", "text", "wanted"),
    [
        (".u32 v", "-1", np.int32(-1)),
        (".u32 v", "4294967295", np.int32(-1)),
        (".u8 v", "0xff", np.uint8(255)),
        (".u8 v", "true", np.uint8(1)),
        (".u64 v", "-9223372036854775808", np.int64(-(2**63))),
        (".f32 v", "3", np.float32(3)),
        (".f32 v", "-.5", np.float32(-0.5)),
        (".f64 v", "-inf", np.float64("-inf")),
        (".f64 v", "v=1e-3", np.float64(1e-3)),
        (".b32 v", "f32:2.5", np.float32(2.5)),
        (".b32 v", "s32:2", np.int32(2)),
        (".b32 v", "0", np.int32(0)),
        (".b8 v[2]", "f16:1.5", np.float16(1.5)),
        (".b8 v[2]", "param_0=bf16:1", np.uint16(0x3F80)),
        (".b8 v[3]", "hex:01fF80", np.array([1, 255, 128], "u1")),
    ],
)
def test_a_value_arrives_as_its_bytes(declaration, text, wanted, tmp_path):
    found = launch(echo(tmp_path, declaration, wanted.nbytes), "k", text, np.zeros(wanted.nbytes, "u1"))[1]
    assert found.tobytes() == wanted.tobytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            [*SAXPY, 4, 2.5, "f32[4]"],
            "takes 4 arguments, but 3 were given; "
            "missing argument 3 (param_3)\n  saxpy(u32 param_0, f32 param_1, f32* param_2, f32* param_3)",
        ),
        ([*SAXPY, 4, 2.5, "f32[4]", "f32[4]", 1], "takes 4 arguments, but 5 were given"),
        (
            [*SAXPY, 2.5, 4, "f32[4]", "f32[4]"],
            "argument 0 (param_0) must be a scalar (u32, 4 bytes), but is the fraction 2.5",
        ),
        ([*SAXPY, 2**32, 1, "f32[4]", "f32[4]"], "holds -2147483648 to 4294967295"),
        ([*SAXPY, 4, 1e39, "f32[4]", "f32[4]"], "argument 1 (param_1) is out of range"),
        ([*SAXPY, 4, "f64:1", "f32[4]", "f32[4]"], "but is a scalar of type f64"),
        ([*SAXPY, "f32:4", 1, "f32[4]", "f32[4]"], "but is a scalar of type f32"),
        ([*SAXPY, 4, 1, 0, "f32[4]"], "argument 2 (param_2) must be a pointer"),
        ([*SAXPY, "f32[4]", 1, "f32[4]", "f32[4]"], "but is a buffer of f32"),
        ([*SAXPY, "hex:0100", 1, "f32[4]", "f32[4]"], "but is 2 raw bytes"),
        ([*SAXPY, "0=1", "param_0=1"], "is given twice"),
        ([*SAXPY, "parm_0=1"], "did you mean 'param_0'?"),
        (
            [*SAXPY, 4, 1, "null", "null", "--block", "32,33"],
            "the block has 1056 threads, but the device allows at most 1024",
        ),
        ([*SAXPY, 4, 1, "null", "null", "--block", "1,1,65"], "its z must be from 1 to 64"),
        ([*SAXPY, 4, 1, "null", "null", "--block", 0], "its x must be from 1"),
        ([*SAXPY, 4, 1, "null", "null", "--shared", 10**6], "dynamic shared memory, but the limit is"),
        ([*SAXPY, 4, 1, "null", "null", "--shared", 101, "--max-shared", 100], "but the limit is 100"),
        ([*FILL, "s32[4]", 1, -1], "unsigned int holds 0 to 4294967295"),
        ([*FILL, "s32[4]", 2**31, 1], "int holds -2147483648 to 2147483647"),
        ([*FILL, "f32[4]", 1, 1], "holds f32, but the kernel takes s32"),
        (
            [
                FIXTURES / "layouts.ptx",
                "staged",
                "--device",
                "cpu",
                "--grid",
                1,
                "--block",
                129,
                "null",
                "null",
            ],
            "allows at most 128",
        ),
        ([FIXTURES / "layouts.ptx", "scale", "--device", "cpu", "--grid", 1, 5, 1], "pass its bytes"),
    ],
)
def test_what_is_known_to_be_wrong_is_refused(words, message):
    assert message in kernspect("run", *words, code=1).stderr


def test_a_word_that_is_only_copied_may_be_a_number_or_a_buffer(tmp_path):
    for either in (7, "u8[1]"):
        kernspect("run", echo(tmp_path, ".u64 v", 8), "k", "--grid", 1, either, "u8[8]")


def test_the_default_block_follows_the_kernel(tmp_path):
    for directive, block in [
        ("", [256, 1, 1]),
        (".maxntid 8, 8", [64, 1, 1]),
        (".reqntid 4, 3, 2", [4, 3, 2]),
    ]:
        assert (
            report("run", write_ptx(tmp_path, f".entry k() {directive} {{ ret; }}"), "k", "--grid", 1)[
                "block"
            ]
            == block
        )
    assert (
        "requires exactly 4,3,2"
        in kernspect("run", tmp_path / "k.ptx", "k", "--grid", 1, "--block", 24, code=1).stderr
    )
    assert "give --grid" in kernspect("run", tmp_path / "k.ptx", "k", code=2).stderr


@pytest.mark.parametrize(
    "layout", [lambda a: a, np.asfortranarray, lambda a: a.astype(">f4")], ids=["c", "fortran", "big-endian"]
)
def test_arrays_keep_their_shape_and_values(layout, tmp_path):
    x = np.arange(24, dtype="f4").reshape(2, 3, 4)
    np.save(tmp_path / "x.npy", layout(x))
    before = (tmp_path / "x.npy").read_bytes()
    kernspect(
        "run",
        *SAXPY,
        24,
        2,
        "x.npy",
        "x.npy",
        "--save",
        "3=y.npy",
        "--save",
        "3=y.bin",
        "--repeat",
        3,
        cwd=tmp_path,
    )
    assert np.load(tmp_path / "y.npy").tolist() == (3 * x).tolist()
    assert (tmp_path / "y.bin").read_bytes() == (3 * x).tobytes()
    assert (tmp_path / "x.npy").read_bytes() == before


def test_without_save_written_buffers_are_summarised(tmp_path):
    np.arange(10, dtype="f4").tofile(tmp_path / "1024")
    output = kernspect("run", *SAXPY, 10, 2, "@1024", "f32[10]", cwd=tmp_path).stdout
    assert output == "param_3 = f32[10]: 0, 2, 4, 6, 8, 10, ... (min 0, max 18, mean 9)\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.npy"], "absent.npy: error"),
        (["short.npy"], "does not fit the file's"),
        (["text.npy"], "cannot be passed to a kernel"),
        (["f33[4]"], "this is no number"),
        (["f32[4]", "--save", "0=out"], "is not a buffer"),
        (["f32[4]", "--save", "3=no/out"], "folder does not exist"),
    ],
)
def test_a_bad_value_or_destination_stops_before_the_launch(words, message, tmp_path):
    np.save(tmp_path / "text.npy", np.array(["a"]))
    np.save(tmp_path / "short.npy", np.zeros(4, "f4"))
    (tmp_path / "short.npy").write_bytes((tmp_path / "short.npy").read_bytes()[:-1])
    assert message in kernspect("run", *SAXPY, 4, 1, "f32[4]", *words, cwd=tmp_path, code=2).stderr
