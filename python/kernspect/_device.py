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
    """The limits of a device, from `Device.limits`. Shared memory is counted in bytes."""

    architecture: int  # 86 for sm_86, or 0 for a CPU device that is no GPU in particular
    multiprocessors: int
    threads_per_block: int
    registers_per_block: int
    shared_memory_per_block: int


class Device:
    """A GPU, or the CPU device. It closes once neither it nor its buffers, streams and kernels are in use.

    - "cpu" runs PTX on the host, and checks every access.
    - "cpu:H100" is the CPU device with the limits, the parameter layout and the choice of image of that GPU.
    - "cuda" or "cuda:1" is a GPU, through NVIDIA's driver.
    - "auto" is a GPU if there is one, and otherwise the CPU device.

    Raises `Error` if there is no such device.
    """

    def __init__(self, name: str = "auto") -> None:
        self._native = _native.Device(name)

    def __repr__(self) -> str:
        return f"<kernspect.{type(self).__name__} {self.name}>"

    @property
    def name(self) -> str:
        """A name such as "cpu" or "cuda:0 (NVIDIA H100, sm_90)"."""
        return self._native.name()

    @property
    def limits(self) -> Limits:
        """The limits of the device, or of the GPU that it imitates."""
        return Limits(*self._native.limits())

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike) -> "Buffer":
        """Returns a new buffer that is filled with zeros. Raises `Error` if the device has no room."""
        extents = tuple(to_count("an extent", each, 64) for each in np.atleast_1d(np.asarray(shape, object)))
        element = to_element(dtype)
        size = to_count("the size in bytes", math.prod(extents) * element.itemsize, 64)
        return Buffer(self, _native.Buffer(self._native, size), element, extents)

    def upload(self, values: ArrayLike) -> "Buffer":
        """Returns a new buffer that holds a copy of `values`, with their shape and type."""
        array = np.asarray(values)
        buffer = self.zeros(array.shape, array.dtype)
        buffer.write(array)
        return buffer

    def _reporting(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds each wait for kernels, so that a Checker can raise what they have found."""
        return contextlib.nullcontext()


def is_under_exec() -> bool:
    return "KERNSPECT_JOURNAL" in os.environ


@functools.cache
def named_device(name: str) -> Device:
    """Returns the one device that has this name, so that launches which name it share their variables."""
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

    A slice, such as `buffer[2:5]`, is a view of those rows, which keeps the whole alive. Synchronise any
    stream that uses a buffer before you read or write it.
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
        """The extent of each axis. A variable has one axis, and a reload may change its length."""
        if self._shape is not None:
            return self._shape
        # A variable is flat, and a reload may change its size. If one has broken the handle, a read says how.
        size = self._native.size()
        if size == 0:
            self._native.read(0, 0)
        return (size // self.dtype.itemsize,)

    @property
    def address(self) -> int:
        """The address that kernels see, to be stored in other memory. It does not keep the buffer alive."""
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
        """Returns a copy of the buffer, as a NumPy array of its shape and type."""
        array = np.empty(self.shape, self.dtype)
        self._native.read(array.ctypes.data, array.nbytes)
        return array

    def write(self, values: ArrayLike) -> None:
        """Copies `values` into the buffer, and broadcasts them to its shape, so that one number fills it.

        A NumPy array must have the buffer's type, and Python's own numbers are converted. Raises `Error` if
        the type, the shape or the range does not fit.
        """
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
        """Copies all of `source`, after the earlier work of `stream`, or at once if there is none.

        Raises `Error` if the two overlap, or differ in type, size or device.
        """
        if not isinstance(source, Buffer) or source.dtype != self.dtype:
            raise BadTypeError(f"the source of the copy must be a buffer of {self.dtype}, but is {source!r}")
        self._native.copy_from(source._native, stream._native if stream else None)

    def _as_arg(self, name: str) -> Arg:
        shape = self.shape if self._type in SCALAR_TYPES.values() else ()
        return Arg(name, BUFFER, self._type, address=self._native.handle(), shape=shape)


class Stream:
    """A queue of launches and copies, which run in order while the caller goes on.

    Pass one as a launch's `stream`. It keeps the launch's arrays alive until the kernel has ended. A `with`
    block waits at its end, and cancels first if an exception is leaving it.

    On the CPU device, the text of a kernel's printf goes to `on_print`, or else to `sys.stdout`, when the
    caller waits.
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
        """Waits for all of the stream's work, and raises `Error` for the first launch that has failed."""
        self._end_batch()
        try:
            with self.device._reporting():
                self._native.synchronize(self._on_print)
        finally:
            self._let_go()

    def cancel(self) -> None:
        """Stops the stream's kernels on the CPU device, including those that are launched later.

        This lasts until the next `synchronize`, which raises `Error` if any kernel was stopped.
        """
        self._native.cancel()

    def record(self) -> "Event":
        """Returns an event that stands for all the work that the stream has been given so far."""
        return Event(self, self._mark())

    def wait(self, event: "Event") -> None:
        """Makes the stream's later work wait for `event`. The call itself returns at once."""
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
    """A point in a stream, from `Stream.record`. Each method raises `Error` if work before it has failed."""

    def __init__(self, stream: Stream, native: _native.Event) -> None:
        self._stream, self._native = stream, native

    def is_done(self) -> bool:
        """Returns whether the work before the event has finished, without waiting."""
        return self._native.is_done()

    def synchronize(self) -> None:
        """Waits until the work before the event has finished."""
        with self._stream.device._reporting():
            self._stream._native.synchronize_with(self._native, self._stream._on_print)

    def milliseconds_since(self, start: "Event") -> float:
        """Waits for both events, and returns the time from `start` to this one."""
        start.synchronize()
        self.synchronize()
        return self._native.milliseconds_since(start._native)
