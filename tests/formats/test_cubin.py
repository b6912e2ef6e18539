"""Cubins. The figures are those that cuobjdump 13.2 and ptxas -v give for the fixtures."""

import json
import struct
import subprocess
import sys

import pytest
from support import FIXTURES, column, kernel, kernels, report, shared_folder, tool

BUILDS = ["sm_80", "sm_90", "sm_100", "abi7.sm_80", "abi7.sm_90a"]
NAMES = {
    "overaligned",
    "large",
    "staged",
    "spilled",
    "_Z5scale4Viewf",
    "_ZN3ops4fillIfEEvPT_S1_j",
    "_ZN3ops4fillIiEEvPT_S1_j",
}


def cubin(build):
    return FIXTURES / f"layouts.{build}.cubin"


@pytest.mark.parametrize(("build", "offset"), [("sm_80", 32), ("sm_90", 48), ("sm_100", 64)])
def test_offsets_depend_on_the_architecture(build, offset):
    assert column(kernel(cubin(build), "overaligned"), "offset") == [0, offset, offset + 64]
    assert column(kernel(FIXTURES / "layouts.ptx", "overaligned", "--arch", build), "offset") == [
        0,
        offset,
        offset + 64,
    ]


@pytest.mark.parametrize("build", BUILDS)
def test_records_of_both_forms_come_out_in_order(build):
    assert column(kernel(cubin(build), "ops::fill<float>"), "size") == [8, 4, 4]
    large = kernel(cubin(build), "large")
    assert (column(large, "offset"), column(large, "size"), large["param_bytes"]) == (
        [0, 1, 5002, 5008],
        [1, 5000, 2, 8],
        5016,
    )


def test_a_cubin_has_no_scalar_types_but_its_names_do():
    assert column(kernel(cubin("sm_80"), "spilled"), "type") == [None, None]
    assert column(kernel(cubin("sm_80"), "spilled"), "is_pointer") == [False, None]
    fill = kernel(cubin("sm_80"), "ops::fill<int>")
    assert (column(fill, "type"), column(fill, "element_type")) == ([None, "s32", "u32"], ["s32", None, None])
    assert column(fill, "direction") == ["unknown", None, None]


@pytest.mark.parametrize("build", BUILDS)
def test_resources_leave_out_the_reserved_shared_memory(build):
    staged = kernel(cubin(build), "staged")
    assert (staged["shared_memory_static"], staged["shared_memory_reserved"]) == (
        400,
        0 if "80" in build else 1024,
    )
    assert (staged["max_threads"], staged["barriers"], staged["constant_memory"]) == ([128, 1, 1], 1, 64)
    assert (
        kernel(cubin(build), "spilled")["shared_memory_static"],
        kernel(cubin(build), "spilled")["local_memory"],
    ) == (0, 256)


def test_the_register_record_wins_over_the_section_header(tmp_path):
    data = bytearray(cubin("sm_80").read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<H", data, 0x3C)
    for header in range(table, table + 64 * count, 64):
        if struct.unpack_from("<Q", data, header + 8)[0] & 4:  # a code section
            data[header + 47] = 200
    (tmp_path / "stale").write_bytes(data)
    registers = kernel(cubin("sm_80"), "staged")["registers"]
    assert kernel(tmp_path / "stale", "staged")["registers"] == registers != 200

    (tmp_path / "bare").write_bytes(data.replace(b"\x04\x2f\x08\x00", b"\x04\x7f\x08\x00"))
    assert kernel(tmp_path / "bare", "staged")["registers"] == 200


@pytest.mark.parametrize("build", BUILDS)
def test_each_kernel_appears_once_whatever_is_repeated(build):
    found = kernels(cubin(build))
    assert sorted(each["name"] for each in found) == sorted(NAMES)
    assert {each["target"] for each in found} == {build.removeprefix("abi7.")}


@pytest.mark.parametrize("target", ["sm_90a", "sm_100f"])
def test_suffixes_and_clusters(target):
    paired = kernel(FIXTURES / f"clusters.{target}.cubin")
    assert (paired["target"], paired["cluster_dims"], paired["explicit_cluster"]) == (target, [2, 1, 1], True)


def test_an_undefined_kernel_is_none_and_a_static_one_is():
    found = kernels(FIXTURES / "unlinked.o", "--kind", "cubin")
    assert sorted((each["linkage"], each["name"] == "caller") for each in found) in (
        [("global", False), ("global", True)],
        [("global", True), ("local", False)],
    )
    assert any("private_kernel" in each["name"] for each in found)


@pytest.mark.parametrize("name", ["linked.a", "linked.so"])
def test_relocatable_code_counts_once_with_its_linked_figures(name):
    before = kernel(FIXTURES / "unlinked.o", "caller", "--kind", "cubin")
    after = kernel(FIXTURES / name, "caller", "--kind", "cubin")
    assert (before["shared_memory_static"], before["provisional"]) == (400, True)
    assert (after["shared_memory_static"], after["provisional"]) == (600, False)
    assert any(image["superseded"] for image in report("list", FIXTURES / name, "--images")["images"])


@pytest.mark.parametrize(
    "path",
    [*sorted(FIXTURES.glob("*.cubin")), FIXTURES / "saxpy.o", FIXTURES / "linked.so"],
    ids=lambda path: path.name,
)
def test_a_fixture_reads_as_cuobjdump_reads_it(path):
    oracle = [sys.executable, shared_folder("tools", "cuobjdump_oracle.py"), path, tool("cuobjdump")]
    theirs = [
        (each["kernel"], each["registers"], each["shared"], [p["offset"] for p in each["params"]])
        for each in json.loads(subprocess.check_output(oracle))
    ]
    ours = [
        (
            each["name"],
            each["registers"],
            each["shared_memory_static"] + each["shared_memory_reserved"],
            column(each, "offset"),
        )
        for each in kernels(path, "--kind", "cubin")
    ]
    assert sorted(ours) == sorted(theirs)
