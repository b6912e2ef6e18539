from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """The exception for every failure of the package.

    A bad value or type from the caller is also a `ValueError` or a `TypeError`.
    """

    __module__ = "kernspect"

    def __init__(self, message: str, code: str = "", details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        details = details or {}
        self.code = code
        """The kind of failure, as the command line's JSON names it, such as "parameter_mismatch"."""
        self.errors: list[dict[str, Any]] = details.get("errors", [])
        """Each error of the call, with its place, as in the command line's JSON."""
        self.warnings: list[dict[str, Any]] = details.get("warnings", [])
        """Each warning that came before the failure, in the same form."""
        self.findings: list[dict[str, Any]] = details.get("findings", [])
        """Each bug that was found in a kernel, with its kind, block, thread and source line."""


class BadValueError(Error, ValueError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "invalid_argument")


class BadTypeError(Error, TypeError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "invalid_argument")


class WouldOverwriteError(Error, FileExistsError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "write_failed")
