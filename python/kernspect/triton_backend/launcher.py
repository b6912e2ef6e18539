"""Loads the PTX that Triton has compiled, and launches it with Triton's arguments."""

import functools
import json
import os
import struct
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager

from .. import _api, _native
from .._arguments import BYTES, Arg, Shape, to_axes
from .._checker import Checker
from .._device import Device, is_under_exec, named_device
from .._errors import BadTypeError, BadValueError, Error
from .._triton_parameters import describe_box, descriptor_parts, launch_facts, members
from .tensors import TensorFinder, address_arg, map_arg, pointer_arg

_USUAL_GPU = "sm_80"
_TENSOR_MAP = "tensor map"  # as the type of what is passed
_INTEGER_BYTES = {
    **{f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("i1", "u1", "B"), 1),
}
_FLOATS: dict[str, Any] = {
    "fp16": np.float16,
    "f16": np.float16,
    "fp32": np.float32,
    "f32": np.float32,
    "fp64": np.float64,
    "f64": np.float64,
}

# A parameter's name, its type as Triton writes it, and its value.
Passed = tuple[str, str, Any]


@functools.cache
def device() -> Device:
    if is_under_exec():
        return named_device("cpu")
    gpu = os.environ.get("KERNSPECT_GPU") or _USUAL_GPU
    check = os.environ.get("KERNSPECT_CHECK")
    return Checker(check, gpu=gpu) if check else named_device(f"cpu:{gpu}")


class Utilities:
    def get_device_properties(self, index: int = 0) -> dict[str, int]:
        limits = device().limits
        return {
            "max_shared_mem": limits.shared_memory_per_block,
            "max_num_regs": limits.registers_per_block,
            "multiprocessor_count": limits.multiprocessors,
            "warpSize": 32,
        }

    def load_binary(self, name: str, cubin: bytes, shared: int, index: int) -> tuple[int, int, int, int, int]:
        """Returns two dummy handles, since the launcher has the code, and the real registers and spills."""
        facts = _api.open(cubin, sidecar=False).find(name).facts
        spilled_words = (facts["local_memory"] or 0) // 4
        return 1, 1, facts["registers"] or 0, spilled_words, device().limits.threads_per_block

    def unload_module(self, module: int) -> None:
        pass

    def set_printf_fifo_size(self, size: int) -> None:
        pass


def _find_ptx(source: Any, metadata: Any) -> Path:
    longest_name = 150  # as Triton cuts it
    files = get_cache_manager(metadata.hash).get_group(f"{source.name[:longest_name]}.json") or {}
    for name, path in files.items():
        if name.endswith(".ptx"):
            return Path(path)
    raise Error(
        f"Triton's cache has no PTX for {metadata.name}; "
        "leave TRITON_STORE_BINARY_ONLY unset, and keep the cache",
        "file_not_found",
    )


def _flatten(name: str, written: Any, value: Any, boxes: Iterator[Any]) -> Iterator[Passed]:
    if not isinstance(written, str):
        for (member_name, member), member_value in zip(members(name, written), value, strict=True):
            yield from _flatten(member_name, member, member_value, boxes)
    elif written.startswith("tensordesc"):
        box = next(boxes, None)
        if box is not None:
            yield name, _TENSOR_MAP, map_arg(name, value, describe_box(box))
        for part in descriptor_parts(name, written, is_tensor_map=box is not None):
            yield part.name, part.type, part.value_in(value)
    elif written != "constexpr":
        yield name, written, value


def _scalar_bytes(name: str, written: str, value: Any) -> bytes:
    """Returns the bits that Triton's own launcher would pass, which cuts a bf16 and does not round it."""
    try:
        if written in _INTEGER_BYTES:
            number = value.__index__()
            return bytes(number.to_bytes(_INTEGER_BYTES[written], "little", signed=number < 0))
        with np.errstate(over="ignore"):
            if written == "bf16":
                return struct.pack("<f", np.float32(value))[2:]
            return bytes(_FLOATS[written](value).tobytes())
    except OverflowError:
        raise BadValueError(f"argument {name} is {value}, which does not fit its type {written}") from None
    except (AttributeError, TypeError, KeyError):
        raise BadTypeError(f"argument {name} must be of the type {written}, but is {value!r}") from None


class Launcher:
    """Triton makes one for each variant of a kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = [
            (str(name) if isinstance(name, str) else f"param_{name}", written)
            for name, written in source.signature.items()
        ]
        self._metadata = metadata
        self._path = _find_ptx(source, metadata)
        self._ptx = self._path.read_bytes()
        self._loaded: tuple[Any, list[bool]] | None = None

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: int,
        packed_metadata: Any,
        launch_metadata: Any,
        on_enter: Any,
        on_exit: Any,
        *values: Any,
    ) -> None:
        if len(values) != len(self._signature):
            raise BadTypeError(
                f"{self._metadata.name} takes {len(self._signature)} arguments, but got {len(values)}"
            )
        boxes = iter(getattr(self._metadata, "tensordesc_meta", None) or ())
        passed = [
            each
            for (name, written), value in zip(self._signature, values, strict=True)
            for each in _flatten(name, written, value, boxes)
        ]
        passed += self._scratch(x * y * z, stream)
        if on_enter is not None:
            on_enter(launch_metadata)
        if 0 not in (x, y, z):
            self._launch((x, y, z), passed)
        if on_exit is not None:
            on_exit(launch_metadata)

    def _scratch(self, programs: int, stream: int) -> Iterator[Passed]:
        """Yields the scratch buffers from the program's own allocators.

        So a program that has set no allocator fails here, as it would on a GPU.
        """
        allocators = {
            "global_scratch": _allocation._allocator,
            "profile_scratch": _allocation._profile_allocator,
        }
        for name, allocator in allocators.items():
            size = programs * self._metadata.num_ctas * (getattr(self._metadata, f"{name}_size") or 0)
            alignment = getattr(self._metadata, f"{name}_align")
            yield name, "*i8", allocator.get()(size, alignment, stream) if size > 0 else None

    def _load(self, passed: Sequence[Passed]) -> tuple[Any, list[bool]]:
        """Returns the kernel, and which parameters are pointers. An integer that holds an address is one."""
        names = [name for name, _, _ in passed]
        parameters = [
            {
                "name": name if names.count(name) == 1 else f"{name}#{index}",
                # Every access is checked, so nothing needs to be guessed from the code.
                **(
                    {"is_pointer": True, "stride_rule": "any"} if written[0] == "*" else {"semantic": "value"}
                ),
            }
            for index, (name, written, _) in enumerate(passed)
        ]
        sidecar = {**launch_facts(self._metadata), "triton_constants": {}, "parameters": parameters}
        binary = _native.Binary.from_bytes_with_sidecar(
            self._ptx, json.dumps(sidecar).encode(), _api.shared_loader()._native, str(self._path)
        )
        kernel = binary.load(device()._native, self._metadata.name)
        return kernel, [each["is_pointer"] is True for each in json.loads(kernel.signature())["parameters"]]

    def _launch(self, grid: Sequence[int], passed: Sequence[Passed]) -> None:
        kernel, are_pointers = self._loaded = self._loaded or self._load(passed)
        args = []
        for (name, written, value), is_pointer in zip(passed, are_pointers, strict=True):
            if written[0] == "*":
                args.append(pointer_arg(name, value))
            elif written == _TENSOR_MAP:
                args.append(value)
            else:
                bits = _scalar_bytes(name, written, value)
                args.append(
                    address_arg(int.from_bytes(bits, "little")) if is_pointer else Arg("", BYTES, 0, bits)
                )
        unset = (0, 0, 0)
        shape = Shape(
            to_axes("grid", grid),
            unset,
            unset,
            shared=0,
            threads=0,
            timeout=0,
            engine=0,
            is_cooperative=False,
        )
        with device()._reporting():
            doubts = kernel.launch(shape, args, None, None, TensorFinder())
        for doubt in doubts.splitlines():
            warnings.warn(doubt, stacklevel=5)
