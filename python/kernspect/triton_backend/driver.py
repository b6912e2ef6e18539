"""What Triton asks of a GPU. TRITON_DEFAULT_BACKEND=kernspect chooses it."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

_WARP_SIZE = 32


class _Event:
    """A launch has ended when it returns, so an event is a reading of the clock."""

    def __init__(self, enable_timing: bool = False) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return 1000 * (end._seconds - self._seconds)


class _DeviceInterface:
    """The part of torch.cuda that triton.testing.do_bench uses."""

    Event = _Event

    @staticmethod
    def synchronize() -> None:
        pass


def _run_once(call: Callable[[], object], *, quantiles: Sequence[float] | None = None, **_: Any) -> Any:
    """Stands in for a benchmark. Times on a CPU say nothing of a GPU, so it runs only to be checked."""
    call()
    return 1.0 if quantiles is None else [1.0] * len(quantiles)


def _tune_without_cache(tuner: Any, key: Any, configs: Any, tune: Callable[[], None]) -> bool:
    tune()
    return False


class CpuDriver(DriverBase):  # type: ignore[misc]
    def __init__(self) -> None:
        from triton.runtime.autotuner import Autotuner

        from . import launcher

        self.utils = launcher.Utilities()
        self.launcher_cls = launcher.Launcher
        self._architecture = launcher.device().limits.architecture
        # A real GPU of the same architecture would otherwise take our choices from the disk as its best.
        Autotuner.check_disk_cache = _tune_without_cache

    @classmethod
    def is_active(cls) -> bool:
        return os.environ.get("TRITON_DEFAULT_BACKEND") == "kernspect"

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self._architecture, _WARP_SIZE)

    def get_device_capability(self, device: int = 0) -> tuple[int, int]:
        return divmod(self._architecture, 10)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: int) -> None:
        if device != 0:
            raise ValueError(f"kernspect has only the device 0, and no {device!r}")

    def get_current_stream(self, device: int = 0) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> str:
        from triton.backends.nvidia.driver import ty_to_cpp

        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Callable[..., Any]:
        return _run_once

    def get_device_interface(self) -> type[_DeviceInterface]:
        return _DeviceInterface

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        pass


# Triton 3.6 does not read the variable, and fails if PyTorch sees a GPU and so makes a second driver active.
if CpuDriver.is_active() and triton.__version__.startswith("3.6."):
    from triton.backends.nvidia import driver as nvidia

    nvidia.CudaDriver.is_active = staticmethod(lambda: False)
