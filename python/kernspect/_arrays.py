"""Finds where an array lies and what it holds, without copying it.

Python has four ways to describe an array, and they are tried in this order: NumPy's own arrays, DLPack,
an interface dict (`__cuda_array_interface__` or `__array_interface__`), and the buffer protocol.

An array on a GPU may still be being written by work on some stream, and the two GPU protocols settle that
in opposite ways. A DLPack producer is told our stream, and makes it wait. An interface dict names the
producer's stream, and we must wait for it or launch on it.
"""

import math
import mmap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._elements import UNTYPED, type_of_dlpack, type_of_numpy
from ._errors import BadTypeError, BadValueError

# Both protocols name CUDA's default stream by this number, and forbid 0.
DEFAULT_STREAM = 1

_DLPACK_HOSTS = (1, 3)  # ordinary and pinned memory
_DLPACK_GPUS = (2, 13)  # device and managed memory
_DLPACK_READ_ONLY, _DLPACK_COPIED, _DLPACK_PADDED = 1, 2, 4


class Array(NamedTuple):
    address: int
    size: int  # in bytes
    type: int
    shape: Sequence[int]
    is_read_only: bool
    device: str
    owner: object  # keeps the memory alive
    stream: int | None = None  # on which it is being written
    strides: Sequence[int] = ()  # in elements, and only if it is not contiguous


def _strides_of(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> Sequence[int]:
    """Returns the strides in elements, each of which takes `step`, or () for a contiguous array."""
    if strides is None or 0 in shape:
        return ()
    used = [(stride, math.prod(shape[axis + 1 :])) for axis, stride in enumerate(strides) if shape[axis] != 1]
    if all(stride == dense * step for stride, dense in used):
        return ()
    if any(stride < 0 or stride % step for stride, _ in used):
        raise BadValueError(
            "it is not contiguous, and its strides go backwards or split elements; pass a contiguous copy"
        )
    return [max(stride, 0) // step for stride in strides]


def elements_spanned(shape: Sequence[int], strides: Sequence[int]) -> int:
    """Returns how many elements would fit from the first to the last. No strides means contiguous."""
    if not strides or 0 in shape:
        return math.prod(shape)
    return 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))


def _refuse_mask(has_mask: bool) -> None:
    if has_mask:
        raise BadValueError("it has a mask, which a kernel would not see; pass the data alone")


def _from_interface(interface: dict[str, Any], dtype: np.dtype[Any], device: str, owner: object) -> Array:
    if not dtype.isnative or dtype.kind not in "biufcV" or dtype.hasobject:
        raise BadTypeError(f"an array of {dtype} cannot be passed to a kernel")
    _refuse_mask(interface.get("mask") is not None)
    shape = interface["shape"]
    strides = _strides_of(shape, interface.get("strides"), dtype.itemsize)
    address, is_read_only = interface["data"]
    size = elements_spanned(shape, strides) * dtype.itemsize
    return Array(
        address or 0, size, type_of_numpy(dtype), shape, bool(is_read_only), device, owner, strides=strides
    )


def _from_numpy(array: np.ndarray[Any, Any]) -> Array:
    _refuse_mask(type(array) is not np.ndarray and np.ma.is_masked(array))
    return _from_interface(array.__array_interface__, array.dtype, "cpu", array)


def _from_cuda_interface(array: Any) -> Array:
    interface = array.__cuda_array_interface__
    # The type string cannot tell one 8-bit float from another, but an array that has a NumPy type can.
    dtype = getattr(array, "dtype", None)
    found = _from_interface(
        interface, dtype if isinstance(dtype, np.dtype) else np.dtype(interface["typestr"]), "cuda", array
    )
    if found.size:
        found = found._replace(device=f"cuda:{_native.cuda_device_of(found.address)}")
    stream = interface.get("stream")
    return found._replace(stream=DEFAULT_STREAM if stream == 0 else stream)


def _export_dlpack(array: Any, stream: int | None) -> object:
    # PyTorch exports no tensor that needs a gradient. The detached one has the same memory.
    if getattr(array, "requires_grad", False):
        array = array.detach()
    is_on_gpu = hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_GPUS
    told = {"stream": stream or DEFAULT_STREAM} if is_on_gpu else {}
    try:
        try:
            return array.__dlpack__(max_version=(1, 1), **told)
        except TypeError:  # This is how a producer says that it predates DLPack 1.0.
            return array.__dlpack__(**told)
    except BufferError as error:
        raise BadValueError(f"it cannot be exported through DLPack: {error}") from error


def _from_dlpack(array: Any, stream: int | None) -> Array:
    capsule = _export_dlpack(array, stream)
    address, shape, steps, code, bits, lanes, place, ordinal, flags = _native.describe_dlpack(capsule)
    if place not in _DLPACK_HOSTS + _DLPACK_GPUS:
        raise BadValueError("it is neither in the host's memory nor on an NVIDIA GPU")
    strides = _strides_of(shape, steps, 1)
    if strides and lanes != 1:
        raise BadValueError("it is not contiguous, and its elements are vectors; pass a contiguous copy")
    element_bits = max(bits * lanes, 8) if flags & _DLPACK_PADDED else bits * lanes
    size = (elements_spanned(shape, strides) * element_bits + 7) // 8
    if lanes != 1:
        shape = [*shape[:-1], math.prod(shape[-1:]) * lanes]
    # What a kernel wrote to a copy would be lost.
    is_read_only = bool(flags & (_DLPACK_READ_ONLY | _DLPACK_COPIED))
    device = "cpu" if place in _DLPACK_HOSTS else f"cuda:{ordinal}"
    return Array(
        address, size, type_of_dlpack(code, bits), shape, is_read_only, device, capsule, strides=strides
    )


def _from_buffer(value: Any) -> Array | None:
    try:
        view = memoryview(value)
    except TypeError:
        return None
    if view.ndim == 0:  # A value of ctypes could be meant as itself, or as a pointer to itself.
        return None
    found = _from_numpy(np.asarray(view))
    is_plain_memory = isinstance(view.obj, bytes | bytearray | mmap.mmap)
    is_untyped = view.format == "B" and (is_plain_memory or memoryview(view.obj).format != "B")
    return found._replace(type=UNTYPED) if is_untyped else found


def stream_of(value: Any) -> int | None:
    """Returns the stream that an array asks its consumer to follow, if any."""
    if hasattr(value, "__dlpack__"):
        return None
    stream: int | None = getattr(value, "__cuda_array_interface__", {}).get("stream")
    return stream


def describe_array(value: Any, stream: int | None) -> Array | None:
    """Describes an array, or returns None for any other value. The kernel will run on `stream`."""
    if isinstance(value, np.ndarray):
        return _from_numpy(value)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value, stream)
    if hasattr(value, "__cuda_array_interface__"):
        return _from_cuda_interface(value)
    if hasattr(value, "__array_interface__"):
        _refuse_mask(value.__array_interface__.get("mask") is not None)
        return _from_numpy(np.asarray(value))
    return _from_buffer(value)
