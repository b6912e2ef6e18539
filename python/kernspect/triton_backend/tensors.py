"""Says which memory a tensor is, and which tensor an address is in.

A tensor is whatever has `data_ptr`, as it is for Triton. An argument is lent to the kernel with its own shape
and strides, so that an access just beyond a view is caught, although the larger tensor goes on there.

A kernel may also load addresses from a table, as a grouped GEMM does. The tensors behind those are no
arguments, so the first such address makes us look through all of Python's objects for tensors.
"""

import bisect
import gc
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from .._arguments import NULL, POINTER, Arg, Box
from .._arrays import elements_spanned
from .._elements import SCALAR_TYPES
from .._errors import BadTypeError, BadValueError

_UNKNOWN_SIZE = 2**64 - 1
_BYTE = SCALAR_TYPES["u8"]

Range = tuple[int, int]  # a start and a size


def address_arg(address: int) -> Arg:
    return Arg("", POINTER, address=address, size=_UNKNOWN_SIZE) if address else Arg("", NULL)


def _is_on_host(tensor: Any) -> bool:
    device = getattr(tensor, "device", "cpu")
    return str(getattr(device, "type", device)) == "cpu"


def _layout(tensor: Any) -> tuple[list[int], list[int]]:
    """Returns shape and strides in bytes, since `triton.reinterpret` may give a kernel any other type."""
    size = tensor.element_size()
    return [*tensor.shape, size], [*(stride * size for stride in tensor.stride()), 1]


def _has_layout(tensor: Any) -> bool:
    return all(hasattr(tensor, name) for name in ("shape", "stride", "element_size"))


def pointer_arg(name: str, value: Any) -> Arg:
    if value is None or isinstance(value, int):
        return address_arg(value or 0)
    if not hasattr(value, "data_ptr"):
        raise BadTypeError(f"argument {name} must be a tensor or an address, but is a {type(value).__name__}")
    if not _is_on_host(value):
        raise BadValueError(
            f"argument {name} is on {value.device}, but kernspect runs kernels on the CPU's tensors; "
            f"make it on triton.runtime.driver.active.get_active_torch_device()"
        )
    if not _has_layout(value):
        raise BadTypeError(
            f"argument {name} has no shape, stride() and element_size(), "
            "which kernspect needs to check its bounds"
        )
    shape, strides = _layout(value)
    if min(strides) < 0:
        raise BadValueError(f"argument {name} has a stride that goes backwards; pass a copy")
    size = elements_spanned(shape, strides)
    return Arg("", POINTER, _BYTE, address=value.data_ptr(), size=size, shape=shape, strides=strides)


def map_arg(name: str, descriptor: Any, facts: Mapping[str, Any]) -> Arg:
    """Converts a descriptor, whose own shape and strides may lead anywhere in its tensor's storage."""
    base = pointer_arg(name, descriptor.base)
    start, size = _memory_of(descriptor.base) or (base.address, base.size)
    item = descriptor.base.element_size()
    element = "tf32" if getattr(descriptor, "round_f32_to_tf32", False) else facts["element"]
    spanned = elements_spanned(descriptor.shape, descriptor.strides) * item
    room = start + size - base.address
    return base._replace(
        type=SCALAR_TYPES[f"u{8 * item}"],
        size=min(spanned, room),
        shape=list(descriptor.shape),
        strides=list(descriptor.strides),
        box=Box([*facts["box"], 0, 0, 0, 0][:5], facts["swizzle"], element, descriptor.padding == "nan"),
    )


def _memory_of(tensor: Any) -> Range | None:
    """Returns all of a tensor's storage, since an address does not say which view it was taken from."""
    try:
        if not _is_on_host(tensor):
            return None
        if hasattr(tensor, "untyped_storage"):
            storage = tensor.untyped_storage()
            start, size = storage.data_ptr(), storage.nbytes()
        else:
            start, size = tensor.data_ptr(), elements_spanned(*_layout(tensor))
    except Exception:  # Sparse and fake tensors have no memory, and each kind says so in its own way.
        return None
    return (start, size) if isinstance(start, int) and start != 0 else None


def _all_tensors() -> Iterator[Any]:
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if "data_ptr" in dir(kind) and "stride" in dir(kind)}
    return (each for each in objects if type(each) in kinds)


# The tensors that earlier launches have reached, by their ids, which mostly saves the search.
_reached: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


class _Index:
    def __init__(self, tensors: Iterator[Any]) -> None:
        found = sorted(
            ((memory, each) for each in tensors if (memory := _memory_of(each))), key=lambda pair: pair[0]
        )
        self._entries: list[tuple[Range, Any]] = []
        for memory, tensor in found:
            # One that lies within an earlier one is left out, so the ends rise as the starts do.
            if not self._entries or sum(memory) > sum(self._entries[-1][0]):
                self._entries.append((memory, tensor))

    def find(self, address: int) -> tuple[Range, Any] | None:
        after = bisect.bisect_right(self._entries, address, key=lambda entry: entry[0][0])
        return self._entries[after - 1] if after and address < sum(self._entries[after - 1][0]) else None


class TensorFinder:
    """Serves one launch, and keeps what it has found alive until it goes."""

    def __init__(self) -> None:
        self._known: _Index | None = None
        self._all: _Index | None = None

    def __call__(self, address: int) -> Range | None:
        self._known = self._known or _Index(iter(list(_reached.values())))
        if found := self._known.find(address):
            return found[0]
        self._all = self._all or _Index(_all_tensors())
        if not (found := self._all.find(address)):
            return None
        if hasattr(found[1], "__weakref__"):
            _reached[id(found[1])] = found[1]
        return found[0]
