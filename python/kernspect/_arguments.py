"""Turns Python's values into the C API's arguments and launch options."""

import numbers
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, describe_array
from ._elements import SCALAR_TYPES, type_of_numpy
from ._errors import BadTypeError, BadValueError

# The values of ks_arg_kind.
SCALAR, NUMBER, BYTES, BUFFER, POINTER, NULL, TENSOR_MAP, STRUCT, HOST_ARRAY, ENUMERATOR = range(10)

Axes = tuple[int, int, int]


class Box(NamedTuple):
    sides: Sequence[int]  # five of them, with zeros at the end
    swizzle: int
    element: str
    fills_with_nan: bool


class Arg(NamedTuple):
    name: str
    kind: int
    type: int = 0
    value: bytes = b""
    address: int = 0  # of a pointer, or the handle of a buffer
    size: int = 0
    shape: Sequence[int] = ()
    is_read_only: bool = False
    strides: Sequence[int] = ()
    box: Box | None = None  # With this, the kernel gets a tensor map of the memory.
    members: tuple["Arg", ...] = ()  # of a struct


class Shape(NamedTuple):
    grid: Axes
    block: Axes
    cluster: Axes
    shared: int
    threads: int
    timeout: float
    engine: int
    is_cooperative: bool


class Converted(NamedTuple):
    arg: Arg
    array: Array | None = None
    inner: Sequence[Array] = ()  # the arrays within a struct
    leaves: Sequence[object] = ()  # all that is within a struct, whose buffers must outlive a launch


def to_engine(name: str) -> int:
    """Returns the number that ks_engine has for the engine with this name."""
    names = ("auto", "interpreter", "jit")
    if name not in names:
        raise BadValueError(f"engine must be one of {', '.join(names)}, but is {name!r}")
    return names.index(name)


def to_count(what: str, given: Any, bits: int = 32) -> int:
    if not isinstance(given, numbers.Integral) or not 0 <= operator.index(given) < 2**bits:
        raise BadValueError(f"{what} must be a whole number from 0 to {2**bits - 1}, but is {given!r}")
    return int(given)


def to_seconds(what: str, given: Any) -> float:
    if not isinstance(given, numbers.Real) or not float(given) >= 0:
        raise BadValueError(f"{what} must be a number of seconds, or 0 for none, but is {given!r}")
    return float(given)


def to_axes(what: str, given: Any) -> Axes:
    if given is None:
        return (0, 0, 0)
    axes = np.atleast_1d(np.asarray(given, dtype=object)).tolist()
    if not 1 <= len(axes) <= 3 or not all(
        isinstance(each, numbers.Real) and 0 < float(each) < 2**32 and each % 1 == 0 for each in axes
    ):
        raise BadValueError(f"the {what} must be one to three whole numbers above 0, but is {given!r}")
    x, y, z = [*map(int, axes), 1, 1][:3]
    return (x, y, z)


class TensorMap:
    """An array or a `Buffer` that a kernel takes as a CUtensorMap, which the device encodes at each launch.

    - `box` is how many elements one copy moves along each axis, in the order of the array's shape.
    - `swizzle` is the span of the swizzle in shared memory, which is 0, 32, 64 or 128 bytes.
    - `element` is a type as in a sidecar's "tensor_map", such as "tf32". By default it is the array's own.
    - `fills_with_nan` makes a copy read NaN outside the array, in place of zeros.

    The launch raises `Error` if the array cannot have such a map.
    """

    def __init__(
        self,
        array: Any,
        box: Sequence[int],
        *,
        swizzle: int = 0,
        element: str = "",
        fills_with_nan: bool = False,
    ) -> None:
        sides = [to_count("a side of the box", each) for each in box]
        if not 1 <= len(sides) <= 5 or 0 in sides:
            raise BadValueError(f"the box must be one to five whole numbers above 0, but is {box!r}")
        self.array = array
        self._box = Box([*sides, 0, 0, 0, 0][:5], to_count("swizzle", swizzle), element, bool(fills_with_nan))


def _from_scalar(name: str, value: Any) -> Arg:
    if value is None:
        return Arg(name, NULL)
    if isinstance(value, np.generic):
        element = type_of_numpy(value.dtype)
        if element in SCALAR_TYPES.values() and not isinstance(value, np.void):
            return Arg(name, SCALAR, element, value.tobytes())
        return Arg(name, BYTES, 0, value.tobytes())
    if isinstance(value, int):
        if not -(2**127) <= value < 2**128:
            raise BadValueError("it is out of range for every type of integer")
        element = SCALAR_TYPES["s128" if value < 2**127 else "u128"]
        return Arg(name, NUMBER, element, value.to_bytes(16, "little", signed=value < 0))
    if isinstance(value, float):
        return Arg(name, NUMBER, SCALAR_TYPES["f64"], struct.pack("<d", value))
    return Arg(name, BYTES, 0, value)


def _from_array(name: str, array: Array | None, value: Any, takes_strides: bool) -> Arg:
    if array is None:
        raise BadTypeError(f"a {type(value).__name__} is no number, array, bytes or None")
    # A shape counts scalars. It is also what tells an empty array with no address from a null pointer.
    has_shape = array.type in SCALAR_TYPES.values() or array.size == 0
    shape = array.shape if has_shape else ()
    if array.strides and not (takes_strides and has_shape):
        raise BadValueError(
            "it is not contiguous in C order; pass a contiguous copy, "
            'or if the kernel takes its strides, give its "stride_rule" in the sidecar'
        )
    return Arg(
        name, POINTER, array.type, b"", array.address, array.size, shape, array.is_read_only, array.strides
    )


def convert(key: int | str, value: Any, stream: int | None = None, takes_strides: bool = False) -> Converted:
    """Turns a number, an array, bytes or None into an argument of the C API.

    `key` is the argument's position or its name, and `stream` is the one that the kernel will run on.
    """
    name = key if isinstance(key, str) else ""
    try:
        if value is None or isinstance(value, np.generic | int | float | bytes):
            return Converted(_from_scalar(name, value))
        array = describe_array(value, stream)
        return Converted(_from_array(name, array, value, takes_strides), array)
    except TypeError as error:
        raise BadTypeError(f"argument {key}: {error}") from None
    except ValueError as error:
        raise BadValueError(f"argument {key}: {error}") from None
