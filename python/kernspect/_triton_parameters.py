"""Says which parameters of the PTX each of a Triton kernel's arguments becomes.

Most arguments are one parameter. A tuple is one for each member, so `p` gives `p_0` and `p_1`. A tensor
descriptor is a tensor map, or on older GPUs a pointer, followed by its shape and strides. After all of
these come Triton's hidden pointers to scratch memory.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._errors import BadValueError

# A type as `export` takes it: a text such as "*fp32:16", or a tuple of types.
Written = str | tuple[Any, ...]
Entry = dict[str, Any]

_SCRATCH_NAMES = ("global_scratch", "profile_scratch")
_TENSOR_MAP_BYTES = 128
_WARP_SIZE = 32
# In the order of their numbers in PTX.
_MAP_ELEMENTS = (
    *("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32_ftz", "f64", "bf16", "tf32", "tf32_ftz"),
    *("packed4", "padded4", "padded6"),
)
_TYPES = {
    **{f"i{bits}": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **dict.fromkeys(("i1", "u1", "B"), "bool"),
    "bf16": "bf16",
    "fp8e4nv": "e4m3",
    "fp8e5": "e5m2",
    # No array library has these formats, so their bits travel as bytes.
    **dict.fromkeys(("fp8e4b8", "fp8e4b15", "fp8e5b16"), "u8"),
}


def _split_promise(written: str) -> tuple[str, int]:
    triton_type, _, promise = written.partition(":")
    if promise not in ("", "16"):
        raise BadValueError(f"in '{written}': the only promise that Triton takes is ':16'")
    if triton_type.lstrip("*k") not in _TYPES and not triton_type.startswith("tensordesc<"):
        raise BadValueError(
            f"'{triton_type}' is no type of an argument; they are {', '.join(_TYPES)}, "
            f"pointers to them such as *fp32, and tensordesc<...>"
        )
    return triton_type, int(promise or 1)


def without_promises(written: Written) -> Written:
    if isinstance(written, str):
        return _split_promise(written)[0]
    members = [without_promises(each) for each in written]
    return type(written)(*members) if hasattr(written, "_fields") else tuple(members)


def promises_of(written: Written, place: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yields each promise in a type, such as the 16 of "*fp32:16", with its place.

    A place is the indices that lead to a tuple's member, which is how Triton finds it.
    """
    if not isinstance(written, str):
        for index, member in enumerate(written):
            yield from promises_of(member, (*place, index))
    elif (promise := _split_promise(written)[1]) > 1:
        yield place, promise


def _plain_parameter(name: str, written: str) -> Entry:
    triton_type, promise = _split_promise(written)
    is_pointer = triton_type.startswith("*")
    entry: Entry = {"name": name, "is_pointer": is_pointer}
    entry["element_type" if is_pointer else "type"] = _TYPES[triton_type.lstrip("*k")]  # "*k" points to const
    if promise > 1:
        entry["alignment" if is_pointer else "multiple_of"] = promise
    return entry


class DescriptorPart(NamedTuple):
    name: str
    type: str
    field: str  # of Triton's TensorDescriptor
    axis: int | None = None

    def value_in(self, descriptor: Any) -> Any:
        value = getattr(descriptor, self.field)
        if self.field == "padding":
            return value == "nan"
        return value if self.axis is None else value[self.axis]


@functools.cache
def descriptor_parts(name: str, written: str, is_tensor_map: bool = False) -> list[DescriptorPart]:
    """Returns the parameters of a tensor descriptor, without its tensor map if it has one."""
    from triton.tools.tensor_descriptor import TensorDescriptor

    element, _, block = written.removeprefix("tensordesc<").partition("[")
    rank = block.partition("]")[0].count(",") + 1

    def axes(what: str, triton_type: str, field: str) -> list[DescriptorPart]:
        return [DescriptorPart(f"{name}_{what}_{axis}", triton_type, field, axis) for axis in range(rank)]

    start = [
        DescriptorPart(name, f"*{element}", "base"),
        *axes("base_shape", "i64", "shape"),
        *axes("base_stride", "i64", "strides"),
        DescriptorPart(f"{name}_pads_with_nan", "i1", "padding"),
    ]
    if hasattr(TensorDescriptor, "round_f32_to_tf32"):  # from Triton 3.7 on
        start.append(DescriptorPart(f"{name}_rounds_to_tf32", "i1", "round_f32_to_tf32"))
    return [
        *([] if is_tensor_map else start),
        *axes("shape", "i32", "shape"),
        *axes("stride", "i64", "strides"),
    ]


def members(name: str, written: tuple[Any, ...]) -> list[tuple[str, Written]]:
    labels = getattr(written, "_fields", range(len(written)))
    return [(f"{name}_{label}", member) for label, member in zip(labels, written, strict=True)]


def describe_box(facts: Mapping[str, Any]) -> Entry:
    """Turns one entry of Triton's `tensordesc_meta` into the keys of a sidecar's "tensor_map"."""
    if facts.get("is_im2col"):
        raise BadValueError("a tensor descriptor for im2col is not supported as an argument")
    return {
        "box": list(facts["block_size"]),
        "swizzle": (0, 32, 64, 128)[facts["swizzle"]],
        "element": _MAP_ELEMENTS[facts["elem_type"]],
    }


def _expand(name: str, written: Written, boxes: Iterator[Mapping[str, Any]]) -> Iterator[Entry]:
    if not isinstance(written, str):
        for member_name, member in members(name, written):
            yield from _expand(member_name, member, boxes)
    elif written.startswith("tensordesc<"):
        box = next(boxes, None)
        parts = descriptor_parts(name, written, is_tensor_map=box is not None)
        if box is not None:
            takers = {key: [each.name for each in parts if each.field == key] for key in ("shape", "strides")}
            tensor_map = {**describe_box(box), **takers}
            yield {"name": name, "is_pointer": False, "size": _TENSOR_MAP_BYTES, "tensor_map": tensor_map}
        for part in parts:
            yield _plain_parameter(part.name, part.type)
    else:
        yield _plain_parameter(name, written)


def launch_facts(metadata: Any) -> Entry:
    """Returns the keys of a sidecar that say how a compiled kernel must be launched."""
    return {
        "block": [_WARP_SIZE * metadata.num_warps, 1, 1],
        "shared_memory_dynamic": metadata.shared,
        "blocks_per_program": [metadata.num_ctas, 1, 1],
        "cooperative_launch": metadata.launch_cooperative_grid,
    }


def _scratch(metadata: Any) -> list[Entry]:
    sizes = {name: getattr(metadata, f"{name}_size", None) for name in _SCRATCH_NAMES}
    return [
        {"name": name, "is_pointer": True, "hidden": True, "scratch_bytes": size}
        for name, size in sizes.items()
        if size is not None
    ]


def describe_parameters(
    signature: Mapping[str, Written], metadata: Any, additions: Mapping[str, Entry]
) -> list[Entry]:
    """Returns the sidecar's `parameters`.

    `signature` is in the order of the kernel's arguments. `additions` has more keys for some of them, by
    name.
    """
    boxes = iter(getattr(metadata, "tensordesc_meta", None) or ())
    entries = [entry for name, written in signature.items() for entry in _expand(name, written, boxes)]
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if by_name.setdefault(entry["name"], entry) is not entry:
            raise BadValueError(
                f"two parameters would be called '{entry['name']}'; rename that argument of the kernel"
            )
    for name, keys in additions.items():
        if name not in by_name:
            raise BadValueError(f"'{name}' is not in `signature`, which gives {', '.join(by_name)}")
        by_name[name].update(keys)
    return [{"index": index, **each} for index, each in enumerate(entries + _scratch(metadata))]
