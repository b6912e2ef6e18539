import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# A search for leaks takes a third of a short run, and crashes now and then once LLVM is loaded. The API's
# tests and fuzz_replay, which do many things in one process, still make it.
os.environ["ASAN_OPTIONS"] = "exitcode=99:detect_leaks=0"
os.environ["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"


@pytest.fixture(autouse=True, scope="session")
def _private_code_cache(tmp_path_factory):
    os.environ["KERNSPECT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def produced(tmp_path_factory):
    """A folder of what other producers write. tests/cases/wrong-answers/build.sh says what each file is."""
    from support import CASES, tool

    for name in ("nvcc", "clang-19", "lld-link-19", "clang-offload-bundler-19"):
        tool(name)
    folder = tmp_path_factory.mktemp("produced")
    path = f"{Path(tool('nvcc')).parent}:{os.environ['PATH']}"
    subprocess.run(
        [CASES / "wrong-answers" / "build.sh", folder], env={**os.environ, "PATH": path}, check=True
    )
    return folder
