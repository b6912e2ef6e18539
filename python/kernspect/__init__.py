"""Inspect GPU kernels, and launch them with every argument checked.

    import numpy as np
    import kernspect

    saxpy = kernspect.open("saxpy.ptx")["saxpy"]
    x, y = np.ones(4, np.float32), np.zeros(4, np.float32)
    saxpy(4, 2.5, x, y, grid=1, block=32)

Start with `open`, which gives a `Binary`, and call one of its `Kernel`s. A kernel runs where its arrays are,
so NumPy's arrays put it on the CPU device. Every failure raises `Error`, and a likely mistake that does not
stop a call is a Python warning.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    from ._api import Binary, Loader, diff, open
    from ._arguments import TensorMap
    from ._checker import Checker
    from ._device import Buffer, Device, Event, Stream
    from ._kernel import Kernel
    from ._signature import Parameter, Signature
    from ._structs import Struct
    from ._watcher import Reload, Watcher

__all__ = [
    "Binary",
    "Buffer",
    "Checker",
    "Device",
    "Error",
    "Event",
    "Kernel",
    "Loader",
    "Parameter",
    "Reload",
    "Signature",
    "Stream",
    "Struct",
    "TensorMap",
    "Watcher",
    "diff",
    "open",
]

_MODULES = (
    "._signature",
    "._arguments",
    "._device",
    "._structs",
    "._checker",
    "._kernel",
    "._api",
    "._watcher",
)


def __getattr__(name: str) -> Any:
    # These load on first use, since Triton and pytest import this package whenever they start.
    if name == "__version__":
        return import_module("._native", __name__).version()
    if name in __all__:
        modules = [vars(import_module(each, __name__)) for each in _MODULES]
        return globals().setdefault(name, next(module[name] for module in modules if name in module))
    raise AttributeError(f"module 'kernspect' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
