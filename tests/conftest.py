import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True, scope="session")
def _private_code_cache(tmp_path_factory):
    os.environ["KERNSPECT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
