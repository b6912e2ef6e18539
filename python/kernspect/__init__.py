"""Inspect GPU kernels, and launch them with every argument checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    from ._api import Binary, Checker, Kernel, Parameter, Signature, diff, open

__all__ = ["Binary", "Checker", "Error", "Kernel", "Parameter", "Signature", "diff", "open"]


def __getattr__(name: str) -> Any:
    # On first use, so that kernspect.triton works from a checkout with nothing built.
    if name == "__version__":
        return import_module("._native", __name__).version()
    if name in __all__:
        return getattr(import_module("._api", __name__), name)
    raise AttributeError(f"module 'kernspect' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
