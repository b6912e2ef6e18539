import contextlib
import functools
import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from . import _native
from ._arguments import Converted, Shape, convert, to_axes, to_count, to_engine, to_seconds
from ._arrays import DEFAULT_STREAM, stream_of
from ._checker import Checker as Checker
from ._elements import numpy_type
from ._errors import BadTypeError, BadValueError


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
    places = {each.array.device for each in arguments if each.array}
    if wanted is not None and wanted != "auto":
        places.add(wanted)
    if any(place.startswith("cuda:") for place in places):
        places.discard("cuda")  # which means any GPU
    if any(place.startswith("cpu:") for place in places):
        places.discard("cpu")  # which is where the arrays are, whatever GPU it imitates
    if len(places) > 1:
        raise BadValueError(
            f"the arrays and the device must be in one place, but are on {' and '.join(sorted(places))}"
        )
    return next(iter(places), "auto")


def _wait_for_producers(device: _native.Device, arguments: Sequence[Converted], stream: int | None) -> None:
    """Waits for each stream that is writing an array, unless the kernel will run on that very stream."""
    writers = {each.array.stream for each in arguments if each.array and each.array.stream is not None}
    for writer in sorted(writers - {stream or DEFAULT_STREAM}):
        _native.Stream(device, writer).synchronize()


def _allocate_outputs(
    kernel: _native.Kernel, device: _native.Device, shape: Shape, arguments: list[Converted]
) -> list[Any]:
    """Returns the outputs that were left out, and adds them to `arguments`."""
    outputs = []
    for index, element, extents in kernel.outputs(shape, [each.arg for each in arguments]):
        if device.name() != "cpu":
            raise BadValueError(
                f"argument {index} is missing, "
                f"and outputs are allocated only on the CPU; it needs {element}{extents}"
            )
        outputs.append(np.zeros(extents, numpy_type(element)))
        arguments.append(convert(str(index), outputs[-1]))
    return outputs


class Kernel:
    """Call it to launch it."""

    def __init__(self, binary: "Binary", signature: Signature, name: str) -> None:
        self._binary, self._name = binary, name
        self.signature = signature

    def __repr__(self) -> str:
        return f"<kernspect.Kernel {self.signature}>"

    def __call__(
        self,
        /,
        *args: Any,
        grid: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        cluster: int | Sequence[int] | None = None,
        shared: int | None = None,
        cooperative: bool | None = None,
        device: str | Checker | None = None,
        stream: int | None = None,
        threads: int | None = None,
        timeout: float | None = None,
        engine: str | None = None,
        **named: Any,
    ) -> Any:
        """Checks the arguments, launches, and waits.

        An argument is a number, a NumPy scalar for an exact type, an array, bytes for a struct, or None.
        Outputs that are left out and have a shape rule are returned: one as an array, several as a tuple.
        `cooperative` makes all blocks resident at once, for a kernel that calls grid.sync().
        `device` is a device's name, or a Checker, which raises Error if the launch has findings.
        `stream` is a CUDA stream's handle. `threads`, `timeout` and `engine` are for the CPU device;
        its engines are "auto", "interpreter" and "jit".
        """
        self._refuse_double_meanings(
            len(args),
            named,
            grid=grid,
            block=block,
            cluster=cluster,
            shared=shared,
            cooperative=cooperative,
            device=device,
            stream=stream,
            threads=threads,
            timeout=timeout,
            engine=engine,
        )
        shape = Shape(
            to_axes("grid", grid),
            to_axes("block", block),
            to_axes("cluster", cluster),
            to_count("shared", shared or 0),
            to_count("threads", threads or 0),
            to_seconds("timeout", timeout or 0),
            to_engine(engine or "auto"),
            bool(cooperative),
        )
        given: list[tuple[int | str, Any]] = [*enumerate(args), *named.items()]
        if stream is None:
            stream = next(filter(None, (stream_of(value) for _, value in given)), None)
        else:
            stream = to_count("stream", stream, 64)
        arguments = [convert(key, value, stream) for key, value in given]

        checker = device if isinstance(device, Checker) else None
        chosen = _choose_device("cpu" if isinstance(device, Checker) else device, arguments)
        place = checker._native if checker else _device(chosen)
        kernel = self._binary._native.load(place, self._name)
        self._binary._pass_on_warnings()
        outputs = _allocate_outputs(kernel, place, shape, arguments)
        if place.name() == "cpu":
            if stream is not None:
                raise BadValueError("stream is a CUDA stream, but the kernel runs on the CPU device")
            with checker._reporting() if checker else contextlib.nullcontext():
                doubts = kernel.launch_on_cpu(shape, [each.arg for each in arguments])
        else:
            _wait_for_producers(place, arguments, stream)
            queue = None if stream is None else _native.Stream(place, stream)
            doubts = kernel.launch_on_gpu(shape, [each.arg for each in arguments], queue)
        for doubt in doubts.splitlines():
            warnings.warn(doubt, stacklevel=2)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _refuse_double_meanings(
        self, positional_count: int, named: Mapping[str, Any], /, **options: object
    ) -> None:
        """A keyword can only be the option if the parameter of its name has been given by position."""
        unnamed = [
            each
            for each in self.signature.facts["parameters"]
            if not each["hidden"] and each["name"] not in named
        ]
        if positional_count >= len(unnamed):
            return
        for position, parameter in enumerate(unnamed):
            may_be_left_out = (
                position >= positional_count
                or "shape_rule" in parameter
                or parameter["semantic"] == "element_count"
            )
            if may_be_left_out and options.get(parameter["name"]) is not None:
                raise BadTypeError(
                    f"'{parameter['name']}' is both a launch option and a parameter of {self.signature}; "
                    f"give every argument by position, and the keyword is then the option"
                )


class Binary:
    """An opened file. Index it by a kernel's name; iterate over it for the names.

    Its kernels share the variables of their module. Opening the file again gives it new ones.
    """

    def __init__(self, native: _native.Binary, name: str) -> None:
        self._native, self._name = native, name
        self._signatures: dict[str, Signature] = {}
        self._warned_of: set[str] = set()

    def __repr__(self) -> str:
        return f"<kernspect.Binary {self._name!r}>"

    def __getitem__(self, name: str) -> Kernel:
        # Kernels are not kept here. That would be a cycle, which would hold the variables until a collection.
        if name not in self._signatures:
            self._signatures[name] = _parse_signature(self._native.find(name, ""))
            self._pass_on_warnings()
        return Kernel(self, self._signatures[name], name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __bool__(self) -> bool:
        """An opened file is true, with no need to read all of its kernels."""
        return True

    @functools.cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.signatures))

    @functools.cached_property
    def signatures(self) -> tuple[Signature, ...]:
        """Every build of every kernel."""
        found = self._native.kernels()
        self._pass_on_warnings()
        return tuple(map(_parse_signature, found))

    def find(self, name: str, gpu: str | None = None) -> Signature:
        """The build that a GPU such as "sm_86" would run, or else the PTX."""
        found = self._native.find(name, gpu or "")
        self._pass_on_warnings()
        return _parse_signature(found)

    def ptx(self, name: str) -> str:
        """The text of the module that has the kernel."""
        return self._native.ptx(name)

    def check(self) -> None:
        """Raises Error, with every problem, if any image, kernel or sidecar is bad."""
        self._native.check()
        self._pass_on_warnings()

    def compat(self, *gpus: str, driver: str = "", kernel: str = "") -> Mapping[str, Any]:
        """The JSON of `kernspect compat`, for GPUs such as "H100", or with none for all that are known."""
        return _parse_document(self._native.compat(",".join(gpus), driver, kernel))

    def size(self) -> Mapping[str, Any]:
        """The JSON of `kernspect size`."""
        return _parse_document(self._native.size())

    def _pass_on_warnings(self) -> None:
        """Gives the warnings of this thread's last call, each only once for this file."""
        for doubt in _native.last_warnings().splitlines():
            if doubt not in self._warned_of:
                self._warned_of.add(doubt)
                warnings.warn(doubt, stacklevel=3)


def _parse_document(text: str) -> Mapping[str, Any]:
    document: Mapping[str, Any] = json.loads(text)
    return document


@functools.cache
def _loader(*settings: Any) -> _native.Loader:
    return _native.make_loader(*settings)


def open(
    source: str | os.PathLike[str] | bytes,
    *,
    arch: str = "",
    kind: str = "",
    image: int | None = None,
    file: str = "",
    max_ptx_version: str = "",
    max_registers: int = 0,
    max_shared: int = 0,
    validate: bool = True,
    optimize: bool = True,
    sidecar: bool | bytes = True,
) -> Binary:
    """Opens a file by its path, or its content given as bytes. The options are the command line's.

    Content that is given as bytes may bring the content of its sidecar, as `sidecar`.
    """
    limits = to_count("max_registers", max_registers), to_count("max_shared", max_shared, 64)
    chosen = None if image is None else to_count("image", image)
    loader = _loader(
        arch,
        kind,
        max_ptx_version,
        *limits,
        bool(validate),
        bool(optimize),
        sidecar == b"" or bool(sidecar),
        chosen,
        file,
    )
    if isinstance(sidecar, bytes):
        if not isinstance(source, bytes):
            raise TypeError(
                "a sidecar's content goes with a binary's content; a file has its sidecar beside it"
            )
        return Binary(_native.Binary.from_bytes_with_sidecar(source, sidecar, loader), "<memory>")
    if isinstance(source, bytes):
        return Binary(_native.Binary.from_bytes(source, loader), "<memory>")
    return Binary(_native.Binary(os.fspath(source), loader), os.fspath(source))


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> Mapping[str, Any]:
    """The JSON of `kernspect diff`. Each path is of a binary, a folder or a saved inspection."""
    return _parse_document(_native.diff(os.fspath(old), os.fspath(new), _native.Loader()))
