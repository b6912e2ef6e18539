from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """Every failure of the package.

    `code` is one of the words that the command line's JSON uses, such as "parameter_mismatch".
    `errors`, `warnings` and `findings` are lists of dicts, as in that JSON. A finding is a bug
    in a kernel, with its kind, block, thread and source line.
    """

    __module__ = "kernspect"

    def __init__(self, message: str, code: str = "", details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        details = details or {}
        self.code = code
        self.errors: list[dict[str, Any]] = details.get("errors", [])
        self.warnings: list[dict[str, Any]] = details.get("warnings", [])
        self.findings: list[dict[str, Any]] = details.get("findings", [])


class BadValueError(Error, ValueError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "invalid_argument")


class BadTypeError(Error, TypeError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "invalid_argument")


class WouldOverwriteError(Error, FileExistsError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "write_failed")
