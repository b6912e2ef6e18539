"""The CPU device with checks on every launch."""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _native
from ._arguments import to_count
from ._device import Device
from ._errors import Error


class Checker(Device):
    """The CPU device with checks on every launch. Pass one as a launch's `device`.

        with kernspect.Checker("race") as checker:
            kernel(x, grid=1, block=64, device=checker)

    - `check` is "all", None, or any of "race", "init", "sync" and "leak", as a list or with commas.
    - `seed` picks another legal order of blocks and warps.
    - `profile` counts instructions, divergence and memory traffic for each source line.
    - `suppress` is the path of a file that lists findings to ignore.
    - `gpu` names a GPU to imitate, such as "H100".

    A launch that has findings raises `Error`, whose `findings` lists them. Leaks are looked for when a
    `with` block ends.
    """

    def __init__(
        self,
        check: str | Sequence[str] | None = "all",
        *,
        seed: int | None = None,
        profile: bool = False,
        suppress: str | os.PathLike[str] | None = None,
        gpu: str | None = None,
    ) -> None:
        self._native = _native.Device.checked(
            f"cpu:{gpu}" if gpu else "cpu",
            check if isinstance(check, str) else ",".join(check or ()),
            None if seed is None else to_count("seed", seed, 64),
            bool(profile),
            "" if suppress is None else os.fspath(suppress),
        )
        self.report: Mapping[str, Any] = {}
        """The parsed JSON report of the latest launch, with what was checked and the profile."""

    def __enter__(self) -> "Checker":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        text, document = self._native.findings(True)
        if failure is None:
            _raise_findings(text, json.loads(document))

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """Raises the findings of the launch within it. After a fault, they include those that came before
        it.
        """
        try:
            yield
        except Error as error:
            self._take_report()
            error.findings = self.report["findings"] or error.findings
            raise
        text = self._take_report()
        for warning in self.report["warnings"]:
            warnings.warn(warning["message"], stacklevel=5)
        _raise_findings(text, self.report)

    def _take_report(self) -> str:
        text, document = self._native.findings(False)
        self.report = json.loads(document)
        return text


def _raise_findings(text: str, report: Mapping[str, Any]) -> None:
    if report["findings"]:
        raise Error(text.rstrip(), "kernel_fault", report)
