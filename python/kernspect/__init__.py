"""Inspect GPU kernels, and launch them with every argument checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._api import Binary, Kernel, Parameter, Signature, open

__all__ = ["Binary", "Error", "Kernel", "Parameter", "Signature", "open"]


class Error(Exception):
    """`code` is one of the words that the command line's JSON uses, such as "parameter_mismatch"."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def __getattr__(name: str) -> Any:
    # On first use, so that kernspect.triton works from a checkout with nothing built.
    if name == "__version__":
        return import_module("._native", __name__).version()
    if name in __all__:
        return getattr(import_module("._api", __name__), name)
    raise AttributeError(f"module 'kernspect' has no attribute '{name}'")
