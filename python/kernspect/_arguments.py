"""Turns Python's values into the C API's arguments, without copying any array."""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native

# ks_arg_kind and ks_type.
SCALAR, NUMBER, BYTES, _, POINTER, NULL = range(6)
TYPES = [
    "",
    "bool",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "s8",
    "s16",
    "s32",
    "s64",
    "s128",
    "f16",
    "bf16",
    "f32",
    "f64",
]

DLPACK_KINDS = {0: "s", 1: "u", 2: "f", 4: "bf", 6: "b"}
DLPACK_HOSTS = (1, 3)  # ordinary and pinned memory
DLPACK_GPUS = (2, 13)  # device and managed memory

Axes = tuple[int, int, int]


class Arg(NamedTuple):
    name: str
    kind: int
    type: int = 0
    value: bytes = b""
    address: int = 0
    size: int = 0
    shape: Sequence[int] = ()
    is_read_only: bool = False


class Shape(NamedTuple):
    grid: Axes
    block: Axes
    cluster: Axes
    shared: int
    threads: int
    timeout: float
    engine: int


class Converted(NamedTuple):
    arg: Arg
    device: str = ""  # where an array is
    owner: object = None  # keeps its memory alive
    stream: int | None = None  # on which it is being written


def to_engine(name: str) -> int:
    """Its number in ks_engine."""
    names = ("auto", "interpreter", "jit")
    if name not in names:
        raise ValueError(f"engine must be one of {', '.join(names)}, but is {name!r}")
    return names.index(name)


def to_axes(what: str, given: int | Sequence[int] | None) -> Axes:
    if given is None:
        return (0, 0, 0)
    axes = [int(each) for each in np.atleast_1d(given) if each == int(each)]
    if len(axes) != np.size(given) or not 1 <= len(axes) <= 3 or not all(0 < each < 2**32 for each in axes):
        raise ValueError(f"the {what} must be one to three whole numbers above 0, but is {given!r}")
    x, y, z = [*axes, 1, 1][:3]
    return (x, y, z)


def numpy_type(name: str) -> np.dtype[Any]:
    """NumPy has no bf16, so that comes as its bits."""
    special = {"bool": "?", "bf16": "u2"}
    return np.dtype(special.get(name) or f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")


def type_number(kind: str, bits: int) -> int:
    name = "bool" if kind == "b" else f"{kind.replace('i', 's')}{bits}"
    return TYPES.index(name) if name in TYPES else 0


def check_contiguous(shape: Sequence[int], strides: Sequence[int], step: int) -> None:
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent != 1 and stride != step and 0 not in shape:
            raise ValueError("it is not contiguous in C order; pass a contiguous copy")
        step *= extent


def from_interface(name: str, array: Any, interface: dict[str, Any], device: str) -> Converted:
    """NumPy's __array_interface__, and __cuda_array_interface__, which follows it."""
    dtype, shape = np.dtype(interface["typestr"]), interface["shape"]
    if (
        not dtype.isnative
        or dtype.kind not in "biufcV"
        or getattr(getattr(array, "dtype", None), "hasobject", False)
    ):
        raise TypeError(f"an array of {dtype} cannot be passed to a kernel")
    if interface.get("strides") is not None:
        check_contiguous(shape, interface["strides"], dtype.itemsize)
    address, is_read_only = interface["data"]
    element = type_number(dtype.kind, 8 * dtype.itemsize)
    size = math.prod(shape) * dtype.itemsize
    arg = Arg(name, POINTER, element, b"", address, size, shape if element else (), bool(is_read_only))
    return Converted(arg, device, array, interface.get("stream"))


def from_dlpack(name: str, array: Any) -> Converted:
    owner, address, shape, strides, code, bits, place, ordinal, is_read_only = _native.describe_array(array)
    if place not in DLPACK_HOSTS + DLPACK_GPUS:
        raise ValueError("it is neither in the host's memory nor on an NVIDIA GPU")
    check_contiguous(shape, strides, 1)
    element = type_number(DLPACK_KINDS.get(code, ""), bits)
    arg = Arg(
        name,
        POINTER,
        element,
        b"",
        address,
        math.prod(shape) * bits // 8,
        shape if element else (),
        is_read_only,
    )
    return Converted(arg, "cpu" if place in DLPACK_HOSTS else f"cuda:{ordinal}", owner)


def from_scalar(name: str, value: Any) -> Arg:
    if value is None:
        return Arg(name, NULL)
    if isinstance(value, np.generic):
        element = type_number(value.dtype.kind, 8 * value.itemsize)
        return Arg(name, SCALAR if element else BYTES, element, value.tobytes())
    if isinstance(value, int):
        return Arg(name, NUMBER, TYPES.index("s128"), value.to_bytes(16, "little", signed=True))
    if isinstance(value, float):
        return Arg(name, NUMBER, TYPES.index("f64"), struct.pack("<d", value))
    if isinstance(value, bytes):
        return Arg(name, BYTES, 0, value)
    raise TypeError(f"a {type(value).__name__} is no number, array, bytes or None")


def convert(key: int | str, value: Any) -> Converted:
    """`key` is the argument's position, or its name."""
    name = key if isinstance(key, str) else ""
    try:
        if isinstance(value, np.ndarray):
            return from_interface(name, value, value.__array_interface__, "cpu")
        if hasattr(value, "__dlpack__"):
            return from_dlpack(name, value)
        if hasattr(value, "__cuda_array_interface__"):
            return from_interface(name, value, value.__cuda_array_interface__, "cuda")
        return Converted(from_scalar(name, value))
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"argument {key}: {error}") from None
