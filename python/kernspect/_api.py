import functools
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from . import _native
from ._arguments import Converted, Shape, convert, numpy_type, to_axes, to_engine


@dataclass(frozen=True)
class Parameter:
    """None means unknown."""

    index: int
    name: str | None
    offset: int | None
    size: int
    is_pointer: bool | None
    type: str | None
    element_type: str | None
    direction: str | None
    alignment: int | None
    hidden: bool

    def __str__(self) -> str:
        kind = f"{self.element_type or 'void'}*" if self.is_pointer else self.type or f"b{8 * self.size}"
        return " ".join(filter(None, [self.direction, kind, self.name or f"param_{self.index}"]))


@dataclass(frozen=True)
class Signature:
    """One build of one kernel. `facts` has all that `kernspect inspect --json` gives."""

    name: str
    kind: str
    target: str
    parameters: tuple[Parameter, ...]
    facts: dict[str, Any] = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(str(each) for each in self.parameters if not each.hidden)})"

    def __repr__(self) -> str:
        return f"<kernspect.Signature {self}, {self.target} {self.kind}>"


def _parse_signature(text: str) -> Signature:
    facts = json.loads(text)
    parameters = [Parameter(*(each[key.name] for key in fields(Parameter))) for each in facts["parameters"]]
    return Signature(facts["name"], facts["kind"], facts["target"], tuple(parameters), facts)


@functools.cache
def _device(name: str) -> _native.Device:
    return _native.Device(name)


def _choose_device(wanted: str | None, arguments: Sequence[Converted]) -> str:
    """Arrays are never copied, so the kernel runs where they are."""
    places = {each.device for each in arguments if each.device} | (
        {wanted} if wanted not in (None, "auto") else set()
    )
    if any(place and place.startswith("cuda:") for place in places):
        places.discard("cuda")  # which means any GPU
    if len(places) > 1:
        raise ValueError(
            f"the arrays and the device must be in one place, "
            f"but are on {' and '.join(sorted(map(str, places)))}"
        )
    return next(iter(places), None) or "auto"


class Kernel:
    """Call it to launch it."""

    def __init__(self, binary: "Binary", name: str) -> None:
        self._binary, self._name = binary, name
        self.signature = binary.find(name)

    def __repr__(self) -> str:
        return f"<kernspect.Kernel {self.signature}>"

    def __call__(
        self,
        /,
        *args: Any,
        grid: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        cluster: int | Sequence[int] | None = None,
        shared: int = 0,
        device: str | None = None,
        stream: int | None = None,
        threads: int = 0,
        timeout: float = 0,
        engine: str = "auto",
        **named: Any,
    ) -> Any:
        """Checks the arguments, launches, and waits.

        An argument is a number, a NumPy scalar for an exact type, an array, bytes for a struct, or None.
        Outputs that are left out and have a shape rule are returned: one as an array, several as a tuple.
        `stream` is a CUDA stream's handle. `threads`, `timeout` and `engine` are for the CPU device;
        its engines are "auto", "interpreter" and "jit".
        """
        arguments = [convert(position, value) for position, value in enumerate(args)]
        arguments += [convert(name, value) for name, value in named.items()]
        place = _device(_choose_device(device, arguments))
        kernel = self._binary._native.load(place, self._name)
        shape = Shape(
            to_axes("grid", grid),
            to_axes("block", block),
            to_axes("cluster", cluster),
            shared,
            threads,
            timeout,
            to_engine(engine),
        )

        outputs = []
        for index, element, extents in kernel.outputs(shape, [each.arg for each in arguments]):
            if place.name() != "cpu":
                raise ValueError(
                    f"argument {index} is missing, "
                    f"and outputs are allocated only on the CPU; it needs {element}{extents}"
                )
            outputs.append(np.zeros(extents, numpy_type(element)))
            arguments.append(convert(str(index), outputs[-1]))

        handle = (
            stream if stream is not None else next((each.stream for each in arguments if each.stream), None)
        )
        queue = None if handle is None else _native.Stream(place, handle)
        for doubt in kernel.launch(shape, [each.arg for each in arguments], queue).splitlines():
            warnings.warn(doubt, stacklevel=2)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


class Binary:
    """An opened file. Index it by a kernel's name; iterate over it for the names."""

    def __init__(self, native: _native.Binary, name: str) -> None:
        self._native, self._name = native, name
        self._kernels: dict[str, Kernel] = {}

    def __repr__(self) -> str:
        return f"<kernspect.Binary {self._name!r}>"

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self, name)
        return self._kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(each.name for each in self.signatures))

    @functools.cached_property
    def signatures(self) -> tuple[Signature, ...]:
        """Every build of every kernel."""
        return tuple(map(_parse_signature, self._native.kernels()))

    def find(self, name: str, gpu: str | None = None) -> Signature:
        """The build that a GPU such as "sm_86" would run, or else the PTX."""
        return _parse_signature(self._native.find(name, gpu or ""))

    def ptx(self, name: str) -> str:
        """The text of the module that has the kernel."""
        return self._native.ptx(name)

    def check(self) -> None:
        """Raises Error, with every problem, if any image, kernel or sidecar is bad."""
        self._native.check()


@functools.cache
def _loader(*settings: Any) -> _native.Loader:
    return _native.make_loader(*settings)


def open(
    source: str | os.PathLike[str] | bytes,
    *,
    arch: str = "",
    kind: str = "",
    max_ptx_version: str = "",
    max_registers: int = 0,
    max_shared: int = 0,
    validate: bool = True,
    optimize: bool = True,
    sidecar: bool = True,
) -> Binary:
    """Opens a file by its path, or its content given as bytes. The options are the command line's."""
    loader = _loader(arch, kind, max_ptx_version, max_registers, max_shared, validate, optimize, sidecar)
    if isinstance(source, bytes):
        return Binary(_native.Binary.from_bytes(source, loader), "<memory>")
    return Binary(_native.Binary(os.fspath(source), loader), os.fspath(source))
