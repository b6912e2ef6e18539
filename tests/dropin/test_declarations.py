"""Our tables, types and signatures are those of the toolkit that is installed."""

import re
import subprocess
from pathlib import Path

import pytest
from dropin_table import plain_name, read_rows
from support import BUILD, ROOT, tool, toolkit_library
from support.programs import toolkit

OURS = BUILD / "lib" / "kernspect" / "cuda"


@pytest.fixture(scope="module")
def include():
    return next(toolkit().glob("**/cuda_runtime_api.h")).parent


@pytest.fixture(scope="module")
def major(include):
    return (
        int(re.search(r"define CUDART_VERSION +(\d+)", (include / "cuda_runtime_api.h").read_text())[1])
        // 1000
    )


def exports(library):
    lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    return {line.split()[2] for line in lines if line.split()[1] == "T"}


def test_we_export_every_function_of_the_runtime_with_its_version(major):
    assert exports(OURS / f"libcudart.so.{major}") == exports(toolkit_library("cudart"))


def test_we_export_every_function_of_the_driver():
    lacking = exports(next(toolkit().glob("**/stubs/libcuda.so"))) - exports(OURS / "libcuda.so.1")
    assert [name for name in lacking if not name.startswith("cudbg")] == []  # Those are for the debugger.


def test_the_core_exports_none_of_cudas_names():
    assert [
        name for name in exports(BUILD / "lib" / "libkernspect.so") if name.startswith(("cu", "__cu"))
    ] == []


@pytest.mark.parametrize("table", ["runtime.def", "driver.def"])
def test_a_table_is_sorted_for_searching(table):
    names = [row.name for row in read_rows(table)]
    assert names == sorted(names)


def test_our_types_constants_and_signatures_agree_with_the_headers(include, major, tmp_path):
    def preprocessed(*headers):
        text = "".join(f"#include <{header}>\n" for header in headers)
        return subprocess.check_output(
            [tool("c++"), "-E", "-xc++", f"-I{include}", "-"], input=text, text=True
        )

    runtime = preprocessed("cuda_runtime_api.h", "cuda_profiler_api.h")
    driver = preprocessed("cudaTypedefs.h", "cudaProfilerTypedefs.h")
    rows, unchecked = [], set()
    for name, version, body in read_rows("runtime.def"):
        if body == "missing" or version not in (0, major) or name.startswith("__") or "_pt" in name:
            continue
        if re.search(rf"\b{name}\(", runtime):
            rows.append(f"#undef {name}\nSIGNATURE({body}, decltype(&{name}))")
        else:
            unchecked.add(name)
    for name, version, body in read_rows("driver.def"):
        ending = name[-5:] if "_pt" in name else ""
        pointer = f"PFN_{plain_name(name)}_v{version}{ending}"
        if body != "missing" and f"*{pointer})" in driver:
            rows.append(f"SIGNATURE({body}, {pointer})")
        elif body != "missing":
            unchecked.add(name)
    statuses = (ROOT / "src/dropin/abi/statuses.def").read_text()
    for number, in_runtime, in_driver in re.findall(r'^STATUS\((\d+), (\w+), "(\w*)"', statuses, re.M):
        rows += [
            f"SAME({number}, {name})"
            for name in ("cuda" + in_runtime, in_driver)
            if name and name in runtime + driver
        ]
    (tmp_path / "rows.inc").write_text("\n".join(rows))

    # What is left are forms that the headers show only to the library itself, or that are too new for them.
    assert len(unchecked) < 25, unchecked
    paths = [f"-I{include}", f"-I{ROOT / 'src'}", f"-I{tmp_path}"]
    source = Path(__file__).with_name("declarations.cpp")
    subprocess.run([tool("c++"), "-std=c++20", "-fsyntax-only", "-w", *paths, source], check=True)
