import os

import pytest

pytest.register_assert_rewrite("support")

# A search for leaks takes a third of a short run, and crashes now and then once LLVM is loaded. The API's
# tests and fuzz_replay, which do many things in one process, still make it.
os.environ["ASAN_OPTIONS"] = "exitcode=99:detect_leaks=0"
os.environ["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"


@pytest.fixture(autouse=True, scope="session")
def _private_code_cache(tmp_path_factory):
    os.environ["KERNSPECT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
