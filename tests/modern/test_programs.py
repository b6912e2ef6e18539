"""The programs in this folder give the right results and no finding, and each planted bug is found."""

import re
from pathlib import Path

import pytest
from support import ROOT, kernspect
from support.cpu import JIT_MODULE
from support.programs import build, execute

FOLDER = Path(__file__).parent
TARGETS = {"hopper": "90a", "blackwell": "100a", "textures": "80"}
CASES = [
    (program, case)
    for program in TARGETS
    for case in re.findall(r"^CASE\((\w+)\)", (FOLDER / f"{program}.cu").read_text(), re.M)
]

# The program, its case, the number of the bug, and the kind and some words of the finding.
PLANTED = [
    ("hopper", "distributed_shared_memory", 1, "race", "put cluster.sync() between"),
    ("hopper", "distributed_shared_memory", 2, "use_after_free", "exit"),
    ("hopper", "a_block_that_has_exited", 0, "use_after_free", "has exited"),
    ("hopper", "stores_that_signal", 1, "race", "races with an asynchronous write by another block"),
    ("hopper", "multicast", 1, "race", "wait for the phase of its mbarrier"),
    ("hopper", "multicast", 2, "deadlock", "copies brought 16 bytes less than expect_tx announced"),
    ("hopper", "bulk_stores", 1, "race", "has no proxy fence"),
    ("hopper", "bulk_stores", 2, "race", "races with an asynchronous read"),
    ("hopper", "bulk_stores", 3, "race", "without .read"),
    ("hopper", "a_kernel_edits_a_tensor_map", 1, "race", "fence.proxy.tensormap"),
    ("hopper", "wgmma_with_setmaxnreg", 1, "race", "has no proxy fence"),
    ("hopper", "wgmma_with_setmaxnreg", 2, "race", "an accumulator of wgmma is used"),
    ("hopper", "wgmma_with_setmaxnreg", 3, "race", "the product may still be reading"),
    ("blackwell", "tensor_memory", 1, "out_of_bounds", "only 0 to 31 are allocated"),
    ("blackwell", "tensor_memory", 2, "leak", "without freeing these 32 columns"),
    ("blackwell", "tensor_memory", 3, "out_of_bounds", "none are allocated"),
    ("blackwell", "a_product_of_one_block", 1, "race", "of tensor memory"),
    ("blackwell", "a_product_of_a_pair", 1, "race", "tcgen05.commit"),
    ("blackwell", "a_product_of_a_pair", 2, "race", "has no proxy fence"),
    ("blackwell", "a_product_of_a_pair", 3, "race", "by another block"),
    ("textures", "surfaces", 1, "misaligned", "counts bytes"),
    ("textures", "surfaces", 2, "out_of_bounds", "outside its surface"),
    ("textures", "surfaces", 3, "out_of_bounds", "leaves its array"),
    ("textures", "surfaces", 4, "leak", "cudaMallocArray"),
    ("textures", "the_driver_reads_bytes_as_fractions", 1, "use_after_free", "cuArrayDestroy"),
    ("textures", "the_driver_reads_bytes_as_fractions", 2, "bad_access", "is no texture object"),
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Each is built with a cubin beside its PTX, so ptxas has accepted all that runs here."""
    folder = tmp_path_factory.mktemp("modern")
    for name, target in TARGETS.items():
        code = f"arch=compute_{target},code=[compute_{target},sm_{target}]"
        build(
            folder / name, FOLDER / f"{name}.cu", "-gencode", code, "-lineinfo", "--extended-lambda", "-lcuda"
        )
    return folder


@pytest.mark.parametrize(("program", "case"), CASES)
def test_a_correct_case(programs, program, case):
    modes = [["--engine", "interpreter"], ["--check", "all"], ["--check", "all", "--seed", 1]]
    for mode in modes + [["--engine", "jit"]] * JIT_MODULE.exists():
        run = execute("--timeout", 60, *mode, programs / program, case)
        assert (run.code, run.stdout, run.report["warnings"]) == (0, "done\n", []), (mode, run.stderr)


@pytest.mark.parametrize(("program", "case", "bug", "kind", "words"), PLANTED)
def test_a_planted_bug(programs, program, case, bug, kind, words):
    for order in ([], ["--seed", 1], ["--seed", 2]):
        run = execute(
            "--timeout", 60, "--check", "all", *order, programs / program, case, env={"BUG": str(bug)}
        )
        assert any(each["kind"] == kind and words in str(each) for each in run.report["findings"]), run.stderr


def test_a_refused_tensor_map_says_which_rule_it_breaks(programs):
    run = execute(programs / "hopper", "bad_tensor_maps")
    assert run.stdout == "done\n"
    for words in ("address is no multiple of 16", "has 24 bytes", "its swizzle spans only 32"):
        assert words in run.stderr


def test_these_programs_use_each_instruction_of_their_families(programs, tmp_path):
    for name in TARGETS:
        kernspect("extract", programs / name, "-o", tmp_path / name)
    text = "".join(path.read_text() for path in tmp_path.rglob("*.ptx"))
    table = (ROOT / "src" / "ptx" / "opcodes.def").read_text()
    names = re.findall(
        r'^OPCODE\(\w+, "([\w.]+)".*, (?:WarpGroup|TensorMemory|Bulk|Cluster|Texture)\)$', table, re.M
    )
    assert len(names) > 30
    assert [name for name in names if not re.search(rf"\b{re.escape(name)}\b", text)] == []
