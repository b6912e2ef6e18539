"""Turns dicts, dataclasses, records and lists into struct arguments.

This only finds the members and their names. The launch check lays them out, as it does for every front end.
"""

import ctypes
import dataclasses
import enum
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._arguments import BYTES, ENUMERATOR, HOST_ARRAY, STRUCT, Arg, Converted, TensorMap, convert
from ._arrays import Array
from ._device import Buffer
from ._errors import BadTypeError, BadValueError

_DEEPEST = 64  # as in the C API
_AGGREGATES = ("struct", "union", "array", "vector")
_PADDING = re.compile(r"f\d+|_.*|.*pad.*|reserved.*", re.IGNORECASE)  # NumPy itself calls a gap f1, f2, ...

Members = list[tuple[object, Any]]  # The key of one that goes by position is None.


class Struct:
    """A struct that is given as pairs of a key and a value, for the cases that a dict cannot express.

    A key is a field's name or path, a byte offset, or None to go by position. It may repeat, so buffers can
    be laid over a struct's own bytes:

        Struct((0, packed), (0, positions), (8, velocities))
    """

    def __init__(self, *members: tuple[int | str | None, Any]) -> None:
        self.members = members


def has_fields(facts: Mapping[str, Any]) -> bool:
    return facts.get("kind") in _AGGREGATES


def names_members(value: Any) -> bool:
    """Returns True if the value can only be meant as a struct, whatever it is passed for."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields")
    return isinstance(value, Mapping | Struct) or hasattr(type(value), "__dataclass_fields__")


def takes_members(parameter: Mapping[str, Any]) -> bool:
    """Returns True if an array, a list or a name would be the parameter's value, and not its memory."""
    if parameter["is_pointer"] or "tensor_map" in parameter:
        return False
    if parameter["size"] == 8 and (parameter.get("pointer_fields") or not parameter.get("kind")):
        return False
    return parameter["type"] is None or "enumerators" in parameter


def _is_records(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.void) and value.dtype.names is not None


def _members_of_record(record: Any) -> Members:
    members: Members = []
    for name in record.dtype.names:
        column = np.asarray(record)[name]
        if column.dtype.names is not None or column.dtype.hasobject:
            members.append((name, _as_lists(column)))
        elif column.dtype.kind != "S" and column.dtype.type is not np.void:
            members.append((name, column[()]))
        elif column.dtype.kind == "S" or not _PADDING.fullmatch(name):
            members.append((name, column.tobytes()))
    return members


def _as_lists(array: np.ndarray[Any, Any]) -> Any:
    return [_as_lists(array[index, ...]) for index in range(len(array))] if array.ndim else array[()]


def _members_of(value: Any, knows_fields: bool) -> Members | None:
    """Returns the members of a value, or None if it has none.

    A record with no fields to match has none, since it is passed as its own bytes.
    """
    if isinstance(value, Struct):
        return list(value.members)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, tuple | list):
        return list(zip(getattr(value, "_fields", [None] * len(value)), value, strict=True))
    if hasattr(type(value), "__dataclass_fields__"):
        return [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value)]
    if _is_records(value) and value.ndim == 0 and (knows_fields or value.dtype.hasobject):
        return _members_of_record(value)
    return None


def _name_of(key: object, path: str) -> str:
    if key is None:
        return ""
    if isinstance(key, str) and key and "\0" not in key:
        return key
    if isinstance(key, int | np.integer) and not isinstance(key, bool) and key >= 0:
        return f"+{key}"
    raise BadTypeError(f"argument {path}: a key must be a field's name or a byte offset, but is {key!r}")


class StructValue:
    """A value for a parameter or a variable whose JSON is `facts`. `key` is its position or its name."""

    def __init__(self, key: int | str, value: Any, facts: Mapping[str, Any]) -> None:
        self._key, self._knows_fields = key, has_fields(facts)
        if _is_records(value) and value.ndim and facts.get("kind") == "array":
            value = _as_lists(value)
        elif _is_records(value) and value.size == 1 and facts.get("kind") != "pointer":
            value = np.asarray(value).reshape(())
        self._value = value

    def leaves(self) -> Iterator[Any]:
        return self._leaves(self._value, 0)

    def convert(self, stream: int | None) -> Converted:
        """Converts the value for a kernel that will run on `stream`."""
        arrays: list[Array] = []
        arg = self._convert(str(self._key), self._value, stream, arrays)
        name = self._key if isinstance(self._key, str) else ""
        return Converted(arg._replace(name=name), None, arrays, list(self.leaves()))

    def _leaves(self, value: Any, depth: int) -> Iterator[Any]:
        members = _members_of(value, self._knows_fields)
        if members is None:
            yield value
            return
        if depth == _DEEPEST:
            raise BadValueError(f"argument {self._key}: it holds itself, or is nested more than {depth} deep")
        for _, member in members:
            yield from self._leaves(member, depth + 1)

    def _convert(self, path: str, value: Any, stream: int | None, arrays: list[Array]) -> Arg:
        members = _members_of(value, self._knows_fields)
        if members is None:
            return _convert_leaf(path, value, stream, arrays)
        args = []
        for position, (key, member) in enumerate(members):
            name = _name_of(key, path)
            inner = f"{path}.{name}" if name else f"{path}[{position}]"
            args.append(self._convert(inner, member, stream, arrays)._replace(name=name))
        return Arg("", STRUCT, members=tuple(args))


def _convert_leaf(path: str, value: Any, stream: int | None, arrays: list[Array]) -> Arg:
    if isinstance(value, enum.Enum):
        value = value.value if isinstance(value.value, int) else value.name
    if isinstance(value, str):
        return Arg("", ENUMERATOR, 0, value.encode())
    if isinstance(value, Buffer):
        return value._as_arg("")
    if isinstance(value, TensorMap):
        raise BadTypeError(f"argument {path}: only a whole parameter can be a tensor map")
    if isinstance(value, ctypes.Structure | ctypes.Union):
        return Arg("", BYTES, 0, bytes(value))
    if _is_records(value) and value.ndim == 0:
        return Arg("", BYTES, 0, value.tobytes())
    converted = convert(path, value, stream)
    if converted.array is None:
        return converted.arg
    arrays.append(converted.array)
    return converted.arg._replace(kind=HOST_ARRAY) if converted.array.device == "cpu" else converted.arg
