"""`pytest --kernspect=H100 --kernspect-check=all` runs the tests' GPU code on the CPU device.

CUDA's libraries can only be replaced as a process starts. So pytest starts again under `kernspect exec`,
before it has loaded any conftest.py, and the workers of pytest-xdist inherit that. After each phase of a
test, this process takes what has been found in it, and a finding fails that phase.

pytest imports this module whenever it starts, so it does nothing and imports little until it is asked to.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from .__main__ import COMMAND

# Holds the options that pytest has been started again with.
_STARTED_WITH = "KERNSPECT_PYTEST"
_OPTIONS = {
    "gpu": ("--kernspect", "GPU", "run GPU code on the CPU, as this GPU would, such as A100 or sm_90"),
    "check": ("--kernspect-check", "LIST", "also look for these bugs: race, init, sync, leak or all"),
    "suppress": ("--kernspect-suppress", "FILE", "ignore the findings that this file's rules name"),
    "seed": ("--kernspect-seed", "N", "run threads in another legal order"),
    "timeout": ("--kernspect-timeout", "S", "stop any one launch after so many seconds"),
    "report": (
        "--kernspect-report",
        "FILE",
        "write all findings as JSON, or as a page or SARIF by the file's ending",
    ),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds `--kernspect` and its sibling options."""
    group = parser.getgroup("kernspect")
    for name, (flag, metavar, text) in _OPTIONS.items():
        group.addoption(flag, dest=f"kernspect_{name}", metavar=metavar, help=text)


def _exec_options(namespace: Any) -> list[str]:
    values = {name: getattr(namespace, f"kernspect_{name}", None) for name in _OPTIONS}
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def _is_main_program() -> bool:
    main = Path(getattr(sys.modules["__main__"], "__file__", ""))
    return main.name in ("pytest", "py.test") or (main.name, main.parent.name) == ("__main__.py", "pytest")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Starts pytest again under `kernspect exec`, if an option asks for that and it has not been done."""
    options = _exec_options(early_config.known_args_namespace)
    if not options or os.environ.get(_STARTED_WITH) == json.dumps(options):
        return
    if not _is_main_program():
        raise pytest.UsageError(
            "the --kernspect options make pytest start again, so they cannot go to pytest.main(); "
            "run `python -m pytest`"
        )
    if capture := early_config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    os.environ[_STARTED_WITH] = json.dumps(options)
    os.environ["TRITON_DEFAULT_BACKEND"] = "kernspect"
    os.execv(COMMAND, ["kernspect", "exec", *options, "--", sys.executable, *sys.orig_argv[1:]])


def _take_report() -> tuple[str, Any]:
    from ._device import named_device

    text, document = named_device("cpu")._native.findings(False)
    return text, json.loads(document)


def _fail_on_findings(text: str, report: Any) -> None:
    if report["findings"] or report["errors"]:
        pytest.fail(text.rstrip(), pytrace=False)
    for warning in report["warnings"]:
        warnings.warn(f"kernspect: {warning['message']}", stacklevel=1)


class _Reporter:
    def pytest_report_header(self, config: pytest.Config) -> str:
        return f"kernspect: on the CPU device, with {' '.join(_exec_options(config.option))}"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Iterator[None]:
        text, report = _take_report()
        try:
            _fail_on_findings(text, report)
        except (pytest.fail.Exception, Warning):  # A filter may have made a warning an error.
            if call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception):
                call.excinfo = pytest.ExceptionInfo.from_current()
            else:
                item.add_report_section(call.when, "kernspect", text)
        yield


def pytest_configure(config: pytest.Config) -> None:
    """Makes findings fail their tests, if any of the options was given."""
    if _exec_options(config.option):
        config.pluginmanager.register(_Reporter())


@pytest.fixture
def kernspect_findings(pytestconfig: pytest.Config) -> Callable[[], list[dict[str, Any]]]:
    """A fixture for a test that expects findings.

    Calling its value returns the findings so far, which then do not fail the test. Without `--kernspect`,
    the test is skipped.
    """
    if not _exec_options(pytestconfig.option):
        pytest.skip("this test needs --kernspect")
    return lambda: list(_take_report()[1]["findings"])
