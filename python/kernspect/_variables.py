"""Reads and sets variables as Python's values."""

import json
import struct
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._arguments import Converted
from ._arrays import Array
from ._device import Device
from ._elements import UNTYPED, numpy_type


def describe(kernel: _native.Kernel, name: str) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(kernel.variables(name))
    return document


class Held:
    """Keeps alive the arrays that a file's variables point to, which the library only borrows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrays: dict[object, list[Array]] = {}

    def arrays(self) -> list[list[Array]]:
        """Returns all the arrays as they are now, for a launch that outlasts its call to hold on to."""
        return list(self._arrays.values())

    def set_variable(
        self, kernel: _native.Kernel, device: Device, variable: Mapping[str, Any], name: str, value: Converted
    ) -> str:
        """Sets a variable, keeps the arrays that it then points to, and returns the warnings.

        `variable` is the JSON of the whole variable, and `name` is its name or the path of a part of it.
        """
        key = (device, variable.get("file"), variable["image"], variable["name"])
        with self._lock:
            # They are kept from before the call, so that an interrupt cannot leave a loan with no array.
            arrays = self._arrays[key] = [*self._arrays.get(key, ()), *value.inner]
            try:
                return kernel.set_variable(name, value.arg)
            finally:
                if arrays:
                    lent = {(each["address"], each["size"]) for each in describe(kernel, name)["held"]}
                    unique = {(each.address, each.size): each for each in arrays}
                    self._arrays[key] = [array for place, array in unique.items() if place in lent]


def get_variable(kernel: _native.Kernel, name: str) -> Any:
    document = describe(kernel, name)
    part = document["part"]
    data = np.empty(part["size"], np.uint8)
    whole = kernel.variable(document["variables"][0]["name"], UNTYPED, 1)
    whole.view(part["offset"], part["size"]).read(data.ctypes.data, data.nbytes)
    return _decode(part["field"], memoryview(data.tobytes())) if part["field"] else data.tobytes()


def _decode(field: Mapping[str, Any], data: memoryview) -> Any:
    """Returns the value of the field that starts at `data`, in a form that `set_variable` takes back."""
    if field["kind"] in ("struct", "union"):
        return _decode_record(field, data)
    if field["kind"] in ("array", "vector"):
        return _decode_sequence(field, data)
    if field["kind"] == "pointer":
        return np.uint64(int.from_bytes(data[: field["size"]], "little"))
    return _decode_scalar(field, data)


def _decode_record(field: Mapping[str, Any], data: memoryview) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for member in field["fields"]:
        if member["name"]:
            members[member["name"]] = _decode(member, data[member["offset"] :])
        elif "fields" in member:  # A base class comes first, so the members that hide its own replace them.
            members.update(_decode_record(member, data[member["offset"] :]))
    return members


def _decode_sequence(field: Mapping[str, Any], data: memoryview) -> Any:
    shape, element = [], field
    while (
        element["kind"] in ("array", "vector")
        and element["count"] * element["element"]["size"] == element["size"]
    ):
        shape.append(element["count"])
        element = element["element"]
    if element["kind"] == "scalar" and element.get("type") and element["size"] <= 8:
        return np.frombuffer(data[: field["size"]], numpy_type(element["type"])).reshape(shape).copy()
    step = field["element"]["size"]
    return [_decode(field["element"], data[index * step :]) for index in range(field["count"])]


def _decode_scalar(field: Mapping[str, Any], data: memoryview) -> Any:
    name, own = field.get("type") or "", bytes(data[: field["size"]])
    if name == "bool" or name.startswith(("u", "s")):
        width = field.get("bit_size", 8 * field["size"])
        bits = (
            int.from_bytes(data[: field["size"] + 1], "little") >> field.get("bit_offset", 0)
            & (1 << width) - 1
        )
        if name == "bool" and bits <= 1:
            return bool(bits)
        return bits - (1 << width) if name.startswith("s") and bits >> width - 1 else bits
    if name == "bf16":
        return struct.unpack("<f", b"\0\0" + own)[0]
    return np.frombuffer(own, numpy_type(name))[0].item() if name.startswith("f") else own
