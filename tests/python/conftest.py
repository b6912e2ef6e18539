import os
import shlex
import shutil

import pytest


@pytest.fixture(autouse=True, scope="session")
def _nvcc_without_a_sanitizer(tmp_path_factory):
    """A sanitized build preloads the sanitizer into Python and its children, and nvcc crashes with it."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if nvcc is None:
        return
    wrapper = tmp_path_factory.mktemp("compiler") / "nvcc"
    wrapper.write_text(f'#!/bin/sh\nunset LD_PRELOAD\nexec {shlex.quote(nvcc)} "$@"\n')
    wrapper.chmod(0o755)
    os.environ["CUDACXX"] = str(wrapper)
