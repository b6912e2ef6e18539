"""Hot reload. After a bad edit, the last good kernel stays."""

import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from . import _native
from ._api import Loader, shared_loader
from ._arguments import to_count
from ._device import Device, to_device
from ._kernel import Kernel
from ._signature import Signature, parse_signature
from ._variables import Held

_KINDS = ("code", "metadata", "failed")  # as in ks_reload_kind
_POLL_SECONDS = 0.025


class Reload(NamedTuple):
    """How the reload of one file went."""

    kind: str
    """"code" if the code was replaced, "metadata" if only a sidecar had changed, or "failed"."""
    path: str
    """The file that changed."""
    is_breaking: bool
    """Whether a signature changed so that old calls no longer fit."""
    message: str
    """The error, or the differences, in words."""


class _WatchedKernel(NamedTuple):
    native: _native.Kernel
    own_device: Device
    arrays: Held

    def device(self) -> Device:
        return self.own_device

    def signature(self) -> Signature:
        return parse_signature(self.native.signature())

    def held(self) -> Held:
        return self.arrays

    def load(self, device: Device) -> _native.Kernel:
        return self.native


class Watcher:
    """Reloads kernels when their file changes. After a bad edit, the last good version stays.

    `path` is a file, or a folder whose PTX, cubin and fatbin files are watched. A `.cu` file is compiled by
    nvcc. Raises `Error` if `path` does not exist. `watcher[name]` is short for `watcher.kernel(name)`.

    Call `poll` to reload. Or give `on_reload`, and a thread polls and calls it with each `Reload`, until
    `close` or the end of a `with` block. A changed file must hold still for `settle_ms` to be reloaded, and
    stay broken for `grace_ms` to be reported.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        device: str | Device = "auto",
        *,
        on_reload: Callable[[Reload], object] | None = None,
        settle_ms: int = 50,
        grace_ms: int = 500,
        loader: Loader | None = None,
    ) -> None:
        self.device = to_device(device)
        # The C API takes 0 for its default.
        times = max(to_count("settle_ms", settle_ms), 1), max(to_count("grace_ms", grace_ms), 1)
        self._native = _native.Watcher(
            self.device._native, os.fspath(path), *times, (loader or shared_loader())._native
        )
        self._held: dict[str, Held] = {}  # by file
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_polling, args=[on_reload], daemon=True)
        if on_reload is not None:
            self._thread.start()

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> Kernel:
        return self.kernel(name)

    def kernel(self, name: str, file: str = "") -> Kernel:
        """Returns a kernel that always launches its newest good version.

        `file` names a file within the folder, if a folder is watched. Raises `Error` if the kernel cannot be
        loaded now.
        """
        return Kernel(
            _WatchedKernel(self._native.kernel(file, name), self.device, self._held.setdefault(file, Held()))
        )

    def poll(self) -> list[Reload]:
        """Reloads each file that has changed and settled, and returns how that went, failures included."""
        return [Reload(_KINDS[each[0]], *each[1:]) for each in self._native.poll()]

    def close(self) -> None:
        """Stops the polling thread, and waits for it. The kernels stay usable."""
        self._is_closing.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def _keep_polling(self, on_reload: Callable[[Reload], object]) -> None:
        while not self._is_closing.wait(_POLL_SECONDS):
            for reload in self.poll():
                on_reload(reload)
