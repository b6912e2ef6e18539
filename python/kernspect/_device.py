"""Devices, and the buffers, streams and events that belong to one."""

import collections
import contextlib
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arguments import BUFFER, Arg, to_count
from ._elements import SCALAR_TYPES, type_of_numpy
from ._errors import BadTypeError, BadValueError, Error

# A stream lets go of the arguments of so many launches at a time.
_BATCH = 64


class Limits(NamedTuple):
    architecture: int  # 86 for sm_86, or 0 for a CPU device that is no GPU in particular
    multiprocessors: int
    threads_per_block: int
    registers_per_block: int
    shared_memory_per_block: int


class Device:
    """`name` is "cpu", "cpu:H100", "cuda", "cuda:1", or "auto" for a GPU if there is one."""

    def __init__(self, name: str = "auto") -> None:
        self._native = _native.Device(name)

    def __repr__(self) -> str:
        return f"<kernspect.{type(self).__name__} {self.name}>"

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def limits(self) -> Limits:
        return Limits(*self._native.limits())

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike) -> "Buffer":
        extents = tuple(to_count("an extent", each, 64) for each in np.atleast_1d(np.asarray(shape, object)))
        element = to_element(dtype)
        size = to_count("the size in bytes", math.prod(extents) * element.itemsize, 64)
        return Buffer(self, _native.Buffer(self._native, size), element, extents)

    def upload(self, values: ArrayLike) -> "Buffer":
        """Gives a buffer with a copy of the array."""
        array = np.asarray(values)
        buffer = self.zeros(array.shape, array.dtype)
        buffer.write(array)
        return buffer

    def _reporting(self) -> contextlib.AbstractContextManager[None]:
        """Goes around each wait for kernels."""
        return contextlib.nullcontext()


def is_under_exec() -> bool:
    return "KERNSPECT_JOURNAL" in os.environ


@functools.cache
def named_device(name: str) -> Device:
    """One device for each name, so that launches which name it share their variables."""
    if name == "cpu" and is_under_exec():
        return Device("auto")
    device = Device(name)
    return named_device("cpu") if name == "auto" and device.name == "cpu" else device


def to_device(given: str | Device) -> Device:
    return given if isinstance(given, Device) else named_device(given)


def to_element(dtype: DTypeLike) -> np.dtype[Any]:
    element = np.dtype(dtype)
    if not element.isnative or element.kind not in "biufcV" or element.hasobject or element.itemsize == 0:
        raise BadTypeError(f"a buffer cannot hold {element}")
    return element


class Buffer:
    """An array in a device's memory, from `Device.zeros`, `Device.upload` or `Kernel.variable`.

    A slice of it is a view of those rows. Synchronise any stream that uses it before a read or a write.
    """

    def __init__(
        self, device: Device, native: _native.Buffer, dtype: np.dtype[Any], shape: tuple[int, ...] | None
    ) -> None:
        self.device, self.dtype = device, dtype
        self._native, self._shape = native, shape
        self._type = type_of_numpy(dtype)

    def __repr__(self) -> str:
        shape = (self._native.size() // self.dtype.itemsize,) if self._shape is None else self._shape
        return f"<kernspect.Buffer {self.dtype}{list(shape)} on {self.device.name}>"

    @property
    def shape(self) -> tuple[int, ...]:
        if self._shape is not None:
            return self._shape
        # A variable is flat, and a reload may change its size. If one has broken the handle, a read says how.
        size = self._native.size()
        if size == 0:
            self._native.read(0, 0)
        return (size // self.dtype.itemsize,)

    @property
    def address(self) -> int:
        """As kernels see it, for a pointer within a struct or another buffer."""
        return self._native.address()

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def __getitem__(self, rows: slice) -> "Buffer":
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise BadTypeError(
                f"a view of a buffer is a slice of its rows, such as [2:5], but this is {rows!r}"
            )
        chosen = range(len(self))[rows]
        row = math.prod(self.shape[1:]) * self.dtype.itemsize
        view = self._native.view(chosen.start * row, len(chosen) * row)
        return Buffer(self.device, view, self.dtype, (len(chosen), *self.shape[1:]))

    def read(self) -> np.ndarray[Any, Any]:
        array = np.empty(self.shape, self.dtype)
        self._native.read(array.ctypes.data, array.nbytes)
        return array

    def write(self, values: ArrayLike) -> None:
        """An array must have the buffer's type. Python's numbers are converted, and one fills the buffer."""
        if isinstance(values, np.ndarray | np.generic) and values.dtype != self.dtype:
            raise BadTypeError(
                f"the buffer holds {self.dtype}, but the values are {values.dtype}; convert them"
            )
        try:
            array = np.asarray(values, self.dtype)
            is_exact = self.dtype.kind not in "biu" or np.array_equal(array, values)
            array = np.ascontiguousarray(np.broadcast_to(array, self.shape))
        except (ValueError, OverflowError) as error:
            raise BadValueError(
                f"the values do not fit a buffer of {self.dtype}{list(self.shape)}: {error}"
            ) from None
        if not is_exact:
            raise BadValueError(f"the buffer holds {self.dtype}, which cannot hold these values")
        self._native.write(array.ctypes.data, array.nbytes)

    def copy_from(self, source: "Buffer", stream: "Stream | None" = None) -> None:
        """Copies a buffer of the same type and size, after the earlier work of `stream`, or else at once."""
        if not isinstance(source, Buffer) or source.dtype != self.dtype:
            raise BadTypeError(f"the source of the copy must be a buffer of {self.dtype}, but is {source!r}")
        self._native.copy_from(source._native, stream._native if stream else None)

    def _as_arg(self, name: str) -> Arg:
        shape = self.shape if self._type in SCALAR_TYPES.values() else ()
        return Arg(name, BUFFER, self._type, address=self._native.handle(), shape=shape)


class Stream:
    """Launches and copies that run in order, while the caller goes on. A `with` block waits at its end.

    On the CPU device, their printf goes to `on_print`, or else to sys.stdout, when the caller waits.
    """

    def __init__(
        self, device: str | Device = "auto", *, on_print: Callable[[str], object] | None = None
    ) -> None:
        self.device = to_device(device)
        # The arguments of launches, in batches. Each but the last ends in the event that follows them.
        self._in_use: collections.deque[list[Any]] = collections.deque([[]])
        self._native = _native.Stream(self.device._native, None, self._in_use)
        self._on_print = on_print

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self.synchronize()
            return
        self.cancel()
        with contextlib.suppress(Error):
            self.synchronize()

    def synchronize(self) -> None:
        """Waits, and raises Error for the first launch that failed."""
        self._end_batch()
        try:
            with self.device._reporting():
                self._native.synchronize(self._on_print)
        finally:
            self._let_go()

    def cancel(self) -> None:
        """Stops its kernels on the CPU device, until the next `synchronize`. That raises if any stopped."""
        self._native.cancel()

    def record(self) -> "Event":
        """Gives an event for all the work that the stream has been given so far."""
        return Event(self, self._mark())

    def wait(self, event: "Event") -> None:
        """Makes later work wait for the event. The call itself returns at once."""
        self._native.wait(event._native)

    def _mark(self) -> _native.Event:
        event = _native.Event(self.device._native)
        self._native.record(event)
        return event

    def _hold(self, arguments: object) -> None:
        """Keeps the arguments of the latest launch alive until it has ended."""
        self._in_use[-1].append(arguments)
        if len(self._in_use[-1]) >= _BATCH:
            self._end_batch()
            self._let_go()

    def _end_batch(self) -> None:
        if self._in_use[-1]:
            self._in_use[-1].append(self._mark())
            self._in_use.append([])

    def _let_go(self) -> None:
        while len(self._in_use) > 1:
            # Work that has failed has ended too, and `synchronize` reports it.
            with contextlib.suppress(Error):
                if not self._in_use[0][-1].is_done():
                    return
            self._in_use.popleft()


class Event:
    """A point in a stream, from `Stream.record`. Asking about it raises Error if earlier work has failed."""

    def __init__(self, stream: Stream, native: _native.Event) -> None:
        self._stream, self._native = stream, native

    def is_done(self) -> bool:
        return self._native.is_done()

    def synchronize(self) -> None:
        with self._stream.device._reporting():
            self._stream._native.synchronize_with(self._native, self._stream._on_print)

    def milliseconds_since(self, start: "Event") -> float:
        """Waits for both events, and gives the time between them."""
        start.synchronize()
        self.synchronize()
        return self._native.milliseconds_since(start._native)
