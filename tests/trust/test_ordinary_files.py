"""Files as people save them give the same result as clean ones."""

import io

import numpy as np
import pytest
from support import EXAMPLES, kernels, kernspect

PTX = (EXAMPLES / "vector_add.ptx").read_text()
SIDECAR = (EXAMPLES / "vector_add.json").read_text()
X = np.arange(24, dtype="f4").reshape(2, 3, 4)


def as_npy(array, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version=version)
    return file.getvalue()


def doubled(path, array_path, **options):
    saved = array_path.with_name("résultat final.NPY")
    kernspect(
        "run", path, "vector_add", f"A={array_path}", f"B={array_path}", "--save", f"C={saved}", **options
    )
    return np.load(saved).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("ptx_name", "sidecar_name"), [("k.ptx", "k.json"), ("Été 2.PTX", "Été 2.JSON")])
def test_files_from_windows(encoding, ptx_name, sidecar_name, tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    for name, text in ((ptx_name, PTX), (sidecar_name, SIDECAR)):
        (folder / name).write_bytes(("// é\n" + text).replace("\n", "\r\n").encode(encoding))
    (folder / "x à.NPY").write_bytes(as_npy(X))
    assert kernels(folder / ptx_name) == kernels(EXAMPLES / "vector_add.ptx")
    assert doubled(folder / ptx_name, folder / "x à.NPY") == (2 * X).tolist()


def test_a_comment_in_a_windows_code_page(tmp_path):
    (tmp_path / "k.ptx").write_bytes(("// déjà\n" + PTX).encode("cp1252"))
    assert kernels(tmp_path / "k.ptx") == kernels(EXAMPLES / "vector_add.ptx", "--no-sidecar")


def test_a_pipe():
    assert (
        kernels("-", input=PTX)
        == kernels("/dev/stdin", input=PTX)
        == kernels(EXAMPLES / "vector_add.ptx", "--no-sidecar")
    )


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_kind_of_npy(version, dtype, order, tmp_path):
    (tmp_path / "x.npy").write_bytes(as_npy(X.astype(dtype, order), version))
    assert doubled(EXAMPLES / "vector_add.ptx", tmp_path / "x.npy") == (2 * X).tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.npy", as_npy(X)[:-4], "bytes"),
        ("x.npy", X.tobytes(), "NumPy"),
        ("x.npy", as_npy(np.array([None])), "save numbers"),
        ("x.npz", b"PK\3\4", "a zip of several arrays"),
        ("x.npy", as_npy(X.astype("f8")), "f64"),
    ],
    ids=["cut", "raw", "pickle", "npz", "double"],
)
def test_a_doubtful_array_is_refused_with_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    result = kernspect(
        "run", EXAMPLES / "vector_add.ptx", "vector_add", f"A={name}", f"B={name}", cwd=tmp_path, code=None
    )
    assert result.returncode != 0
    assert cause in result.stderr


def test_utf_16_with_no_mark_is_named(tmp_path):
    (tmp_path / "k.ptx").write_bytes(PTX.encode("utf-16-le"))
    assert "UTF-16 without a byte order mark" in kernspect("list", tmp_path / "k.ptx", code=2).stderr
