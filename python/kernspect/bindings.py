"""What the files that `kernspect bind --lang python` writes stand on.

A struct is its bytes, exactly as the kernel reads them, and each field is a descriptor with an offset and a
codec. So unions and bit-fields need nothing special, and a launch does not depend on the build's own field
names. A pointer has no bytes until the launch, so a struct keeps the arrays and buffers beside its bytes:

    class Params(Struct, size=16):
        data = Field(0, POINTER)
        dt = Field(8, F32)

    Params(data=x, dt=0.5)    # holds b"...\\x00\\x00\\x00\\x3f..." and {0: x}

A nested struct or an array is a view of its parent, so `params.bounds.low.x = 1` changes `params`.
"""

import contextlib
import enum
import numbers
import operator
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, overload

import numpy as np

from ._api import Binary
from ._device import Buffer, Device, to_device
from ._errors import BadTypeError, BadValueError
from ._kernel import Kernel
from ._watcher import Watcher, _WatchedKernel

T = TypeVar("T")
S = TypeVar("S", bound="Struct")
E = TypeVar("E", bound="Enum")

_POINTER_BYTES = 8


class _Place(NamedTuple):
    """Where a value lies within its outermost struct."""

    data: bytearray
    targets: dict[int, Any]  # the array or the buffer of each pointer that has one, by its offset in `data`
    start: int

    @staticmethod
    def of(data: bytes) -> "_Place":
        return _Place(bytearray(data), {}, 0)

    def at(self, offset: int) -> "_Place":
        return self._replace(start=self.start + offset)

    def get(self, size: int) -> bytes:
        return bytes(self.data[self.start : self.start + size])

    def targets_in(self, size: int) -> dict[int, Any]:
        """Returns the targets of the pointers that overlap the next `size` bytes, by their offsets from
        here.
        """
        offsets = range(self.start - _POINTER_BYTES + 1, self.start + size)
        candidates = offsets if len(offsets) < len(self.targets) else self.targets
        return {
            at - self.start: self.targets[at] for at in candidates if at in offsets and at in self.targets
        }

    def put(self, data: bytes, targets: Mapping[int, Any] | None = None) -> None:
        # In a union, this may be written over a pointer.
        for offset in self.targets_in(len(data)):
            del self.targets[self.start + offset]
        self.data[self.start : self.start + len(data)] = data
        self.targets.update({self.start + offset: each for offset, each in (targets or {}).items()})

    def copy_from(self, other: "_Place", size: int) -> None:
        self.put(other.get(size), {at: each for at, each in other.targets_in(size).items() if at >= 0})


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    """Puts a field's name before a refusal. Nested uses make it read "bounds: low: x: ..."."""
    try:
        yield
    except (BadTypeError, BadValueError) as error:
        raise type(error)(f"{name}: {error}") from None


class Codec(Generic[T]):
    """Reads and writes the values of one type."""

    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """The size of one value, in bytes."""
        return self.dtype.itemsize

    def read(self, place: _Place) -> T:
        """Returns the value that is stored at `place`."""
        raise NotImplementedError

    def write(self, place: _Place, value: Any) -> None:
        """Stores `value` at `place`. If it does not fit, this raises `Error` and changes nothing."""
        raise NotImplementedError

    def pack(self, name: str, value: Any) -> Any:
        """Returns the value as its bytes, with the arrays and the buffers that it points to."""
        place = _Place.of(bytes(self.size))
        with _naming(name):
            self.write(place, value)
        if not place.targets:
            return bytes(place.data)
        ends = [0, *(at + _POINTER_BYTES for at in sorted(place.targets))]
        gaps = zip(ends, [*sorted(place.targets), self.size], strict=True)
        return {start: bytes(place.data[start:end]) for start, end in gaps if start < end} | place.targets

    def argument(self, name: str, value: Any) -> Any:
        """Returns the value as a Kernel takes it."""
        return self.pack(name, value)


class _Integer(Codec[int]):
    def __init__(self, size: int, is_signed: bool) -> None:
        self.dtype = np.dtype(f"{'i' if is_signed else 'u'}{size}" if size <= 8 else f"V{size}")
        self.is_signed = is_signed

    def read(self, place: _Place) -> int:
        return int.from_bytes(place.get(self.size), "little", signed=self.is_signed)

    def write(self, place: _Place, value: Any) -> None:
        place.put(self.fit(value, self.size * 8).to_bytes(self.size, "little", signed=self.is_signed))

    def fit(self, value: Any, bits: int) -> int:
        if not isinstance(value, numbers.Integral | np.bool_):
            raise BadTypeError(f"it must be a whole number, but is {value!r}")
        least = -(2 ** (bits - 1)) if self.is_signed else 0
        if not least <= int(value) < least + 2**bits:
            raise BadValueError(f"it holds {least} to {least + 2**bits - 1}, not {value}")
        return int(value)

    def argument(self, name: str, value: Any) -> Any:
        return np.frombuffer(self.pack(name, value), self.dtype)[0]


class _Bool(_Integer):
    def __init__(self) -> None:
        self.dtype, self.is_signed = np.dtype(bool), False

    def read(self, place: _Place) -> bool:
        return bool(super().read(place))

    def fit(self, value: Any, bits: int) -> int:
        return super().fit(value, 1)


class _SmallFloat(_Integer):
    """A float that NumPy lacks. A field holds its bits, but the launch converts a number for a parameter."""

    def argument(self, name: str, value: Any) -> Any:
        return value


class _Float(Codec[float]):
    def __init__(self, size: int) -> None:
        self.dtype = np.dtype(f"f{size}")

    def read(self, place: _Place) -> float:
        return float(np.frombuffer(place.get(self.size), self.dtype)[0])

    def write(self, place: _Place, value: Any) -> None:
        if not isinstance(value, numbers.Real):
            raise BadTypeError(f"it must be a number, but is {value!r}")
        try:
            with np.errstate(over="raise"):
                place.put(np.array(float(value)).astype(self.dtype).tobytes())
        except (FloatingPointError, OverflowError):
            raise BadValueError(f"{value} is out of range for {self.dtype}") from None

    def argument(self, name: str, value: Any) -> Any:
        return np.frombuffer(self.pack(name, value), self.dtype)[0]


class _Pointer(Codec[Any]):
    """A pointer, which takes a Buffer, an array, None or an address."""

    dtype = np.dtype(np.uint64)

    def read(self, place: _Place) -> Any:
        return place.targets.get(place.start, U64.read(place) or None)

    def write(self, place: _Place, value: Any) -> None:
        if value is None or isinstance(value, numbers.Number | np.generic):
            U64.write(place, 0 if value is None else value)
        elif isinstance(value, str | bytes | list | tuple | dict):
            raise BadTypeError(f"it must be a Buffer, an array or None, but is a {type(value).__name__}")
        else:
            place.put(bytes(self.size), {0: value})


BOOL = _Bool()
U8, U16, U32, U64, U128 = (_Integer(size, is_signed=False) for size in (1, 2, 4, 8, 16))
S8, S16, S32, S64, S128 = (_Integer(size, is_signed=True) for size in (1, 2, 4, 8, 16))
F16, F32, F64 = (_Float(size) for size in (2, 4, 8))
BF16, E4M3, E5M2 = (_SmallFloat(size, is_signed=False) for size in (2, 1, 1))
POINTER = _Pointer()


class Enum(enum.IntEnum):
    """The enumerators of a C++ enum."""


class Choice(_Integer, Generic[E]):
    """An enum. Like C++, it holds any number of its size, since flags may be combined."""

    def __init__(self, enumerators: type[E], integer: _Integer) -> None:
        super().__init__(integer.size, integer.is_signed)
        self._enumerators = enumerators

    def read(self, place: _Place) -> E | int:
        value = super().read(place)
        return next((each for each in self._enumerators if each == value), value)

    def fit(self, value: Any, bits: int) -> int:
        if isinstance(value, Enum) and not isinstance(value, self._enumerators):
            raise BadTypeError(f"it must be a {self._enumerators.__name__}, but is {value!r}")
        return super().fit(value, bits)


class Bits(Codec[int]):
    """A bit-field of `count` bits, from the bit `first` of its first byte."""

    def __init__(self, integer: _Integer, first: int, count: int) -> None:
        self.dtype = np.dtype(f"V{(first + count + 7) // 8}")
        self._integer, self._first, self._count = integer, first, count

    def read(self, place: _Place) -> int:
        value = int.from_bytes(place.get(self.size), "little") >> self._first & (1 << self._count) - 1
        if self._integer.is_signed and value >> self._count - 1:
            value -= 1 << self._count
        return self._integer.read(_Place.of(value.to_bytes(self._integer.size, "little", signed=value < 0)))

    def write(self, place: _Place, value: Any) -> None:
        mask = (1 << self._count) - 1 << self._first
        bits = self._integer.fit(value, self._count) << self._first & mask
        others = int.from_bytes(place.get(self.size), "little") & ~mask
        place.put((others | bits).to_bytes(self.size, "little"))


class Elements(Sequence[T]):
    """An array within a struct. Its elements can be set."""

    def __init__(self, element: Codec[T], count: int, place: _Place) -> None:
        self._element, self._count, self._place = element, count, place

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(self._count)[index]]
        return self._element.read(self._place_of(index))

    def __setitem__(self, index: int, value: Any) -> None:
        with _naming(f"[{index}]"):
            self._element.write(self._place_of(index), value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return repr(list(self))

    def _place_of(self, index: int) -> _Place:
        return self._place.at(range(self._count)[operator.index(index)] * self._element.size)


class Array(Codec[Elements[T]]):
    """An array of `count` elements. It takes any sequence of that length, and reads as `Elements`."""

    def __init__(self, element: Codec[T], count: int) -> None:
        self.dtype = np.dtype((element.dtype, (count,)))
        self._element, self._count = element, count

    def read(self, place: _Place) -> Elements[T]:
        return Elements(self._element, self._count, place)

    def write(self, place: _Place, value: Any) -> None:
        if not isinstance(value, Sequence | np.ndarray) or getattr(value, "ndim", 1) == 0:
            raise BadTypeError(f"it must be a sequence of {self._count} values, but is {value!r}")
        if len(value) != self._count:
            raise BadValueError(f"it holds {self._count} values, not {len(value)}")
        whole = _Place.of(bytes(self.size))
        elements = self.read(whole)
        for index, each in enumerate(value):
            elements[index] = each
        place.copy_from(whole, self.size)


class Nested(Codec[S]):
    """A struct. It also takes a tuple or a list of its fields in order, or a dict of them."""

    def __init__(self, struct: type[S]) -> None:
        self.dtype = struct.dtype
        self._struct = struct

    def read(self, place: _Place) -> S:
        view = self._struct.__new__(self._struct)
        object.__setattr__(view, "_place", place)
        return view

    def write(self, place: _Place, value: Any) -> None:
        if isinstance(value, tuple | list):
            value = self._struct(*value)
        elif isinstance(value, Mapping):
            value = self._struct(**value)
        elif not isinstance(value, self._struct):
            raise BadTypeError(f"it must be a {self._struct.__name__}, but is a {type(value).__name__}")
        place.copy_from(value._place, self.size)


class Field(Generic[T]):
    """One field of a `Struct`, which `codec` reads and writes at a byte `offset`."""

    def __init__(self, offset: int, codec: Codec[T]) -> None:
        self.offset, self.codec = offset, codec

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, struct: None, owner: type) -> "Field[T]": ...
    @overload
    def __get__(self, struct: "Struct", owner: type) -> T: ...
    def __get__(self, struct: "Struct | None", owner: type) -> "Field[T] | T":
        return self if struct is None else self.codec.read(struct._place.at(self.offset))

    def __set__(self, struct: "Struct", value: Any) -> None:
        with _naming(self.name):
            self.codec.write(struct._place.at(self.offset), value)


class Struct:
    """The base of each struct or union that a binding declares.

    Give its fields in order or by name, and the others are zeros. A value that does not fit its field raises
    `kernspect.Error`. `bytes(value)` gives the struct's bytes, and `dtype` is NumPy's type for an array of
    such structs, which lacks the bit-fields.
    """

    dtype: ClassVar[np.dtype[Any]]
    _fields: ClassVar[dict[str, Field[Any]]]
    _place: _Place

    def __init_subclass__(cls, size: int | None = None) -> None:
        if size is None:  # It is the user's own subclass, with methods.
            return
        cls._fields = {name: each for name, each in vars(cls).items() if isinstance(each, Field)}
        for name, each in cls._fields.items():
            if not 0 <= each.offset <= size - each.codec.size:
                raise BadValueError(f"{cls.__name__}.{name} does not lie within its struct's {size} bytes")
        whole = {name: each for name, each in cls._fields.items() if not isinstance(each.codec, Bits)}
        formats, offsets = (
            [each.codec.dtype for each in whole.values()],
            [each.offset for each in whole.values()],
        )
        cls.dtype = np.dtype({"names": list(whole), "formats": formats, "offsets": offsets, "itemsize": size})

    def __init__(self, /, *values: Any, **named: Any) -> None:
        object.__setattr__(self, "_place", _Place.of(bytes(self.dtype.itemsize)))
        if len(values) > len(self._fields):
            raise BadTypeError(f"{type(self).__name__} has {len(self._fields)} fields, not {len(values)}")
        by_position = dict(zip(self._fields, values, strict=False))
        for name in named:
            if name not in self._fields or name in by_position:
                raise BadTypeError(f"'{name}' is given twice" if name in by_position else self._lacks(name))
        for name, value in (by_position | named).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        # A misspelt field would otherwise be kept as an attribute, and never reach the kernel.
        if not hasattr(type(self), name) or name == "dtype":
            raise AttributeError(self._lacks(name))
        super().__setattr__(name, value)

    def __bytes__(self) -> bytes:
        """A pointer that was given an array or a Buffer is zeros here."""
        return self._place.get(self.dtype.itemsize)

    def __copy__(self: S) -> S:
        twin = type(self).__new__(type(self))
        Struct.__init__(twin)
        twin._place.copy_from(self._place, self.dtype.itemsize)
        return twin

    def __eq__(self, other: object) -> bool:
        def identities(struct: Struct) -> dict[int, int]:
            return {at: id(each) for at, each in struct._place.targets_in(struct.dtype.itemsize).items()}

        is_alike = isinstance(other, Struct) and other._fields is self._fields and bytes(self) == bytes(other)
        return is_alike and isinstance(other, Struct) and identities(self) == identities(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"
        )

    def _lacks(self, name: str) -> str:
        return f"{type(self).__name__} has no field '{name}'; it has {', '.join(self._fields) or 'none'}"


class Binding:
    """A kernel that has been compared with the signature that its binding was written for.

    `source` is a `Binary` or a `Watcher`. A watcher brings its own device, and `file` names a file within
    its folder. Making a binding raises `kernspect.Error`, with the differences, if it is stale. So does each
    use of it, for as long as a reload has left it stale.
    """

    _name: ClassVar[str]
    _signature: ClassVar[str]
    _variables: ClassVar[str] = ""

    def __init__(self, source: Binary | Watcher, device: str | Device = "auto", *, file: str = "") -> None:
        if not isinstance(source, Binary | Watcher):
            raise BadTypeError(f"the source must be a Binary or a Watcher, but is {source!r}")
        origin = (
            source.kernel(self._name, file) if isinstance(source, Watcher) else source[self._name]
        )._source
        self._device = origin.device() or to_device(device)
        if device != "auto" and to_device(device) is not self._device:
            raise BadValueError(f"a watcher's kernels run on its own device, {self._device.name}")
        bound, doubts = origin.load(self._device).bind(self._signature, self._variables)
        for doubt in doubts.splitlines():
            warnings.warn(doubt, stacklevel=2)
        self.kernel = Kernel(_WatchedKernel(bound, self._device, origin.held()))

    def _launch(self, options: Mapping[str, Any], *arguments: Any) -> None:
        self.kernel(*arguments, **options)


class _AnyVariable(Generic[T]):
    def __init__(self, name: str, codec: Codec[T]) -> None:
        self._name, self._codec = name, codec

    def __set__(self, binding: Binding, value: object) -> None:
        raise AttributeError(f"to set the variable '{self._name}', call its `write`")


class Value(Generic[T]):
    """A `__device__` or `__constant__` variable that is one value."""

    def __init__(self, kernel: Kernel, name: str, codec: Codec[T]) -> None:
        self._kernel, self._name, self._codec = kernel, name, codec

    def read(self) -> T:
        """Returns a copy of the value, in which each pointer is an address."""
        return self._codec.read(_Place.of(self._kernel.variable(self._name).read().tobytes()))

    def write(self, value: Any) -> None:
        """Sets the variable. Raises `kernspect.Error` if `value` does not fit it."""
        self._kernel.set_variable(self._name, self._codec.pack(self._name, value))


class Variable(_AnyVariable[T]):
    """Declares a variable of a `Binding` that is one value. The attribute then gives a `Value`."""

    def __get__(self, binding: Binding, owner: type) -> Value[T]:
        return self if binding is None else Value(binding.kernel, self._name, self._codec)


class ArrayVariable(_AnyVariable[T]):
    """Declares a variable of a `Binding` that is an array. The attribute then gives a flat `Buffer`."""

    def __get__(self, binding: Binding, owner: type) -> Buffer:
        return self if binding is None else binding.kernel.variable(self._name, self._codec.dtype)
