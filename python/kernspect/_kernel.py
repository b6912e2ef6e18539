"""Launches a kernel with Python's values."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arguments import Converted, Shape, TensorMap, convert, to_axes, to_count, to_engine, to_seconds
from ._arrays import DEFAULT_STREAM, stream_of
from ._device import Buffer, Device, Stream, named_device, to_device, to_element
from ._elements import SCALAR_TYPES, UNTYPED, numpy_type, type_of_numpy
from ._errors import BadTypeError, BadValueError
from ._signature import Signature
from ._structs import StructValue, has_fields, names_members, takes_members
from ._variables import Held, describe, get_variable


class Source(Protocol):
    """Where a kernel comes from: a binary, or a watcher."""

    def device(self) -> Device | None:
        """Returns the device that the kernel is bound to, or None if it may run on any."""

    def signature(self) -> Signature: ...

    def held(self) -> Held: ...

    def load(self, device: Device) -> _native.Kernel: ...


def _choose_device(named: Sequence[str | Device | None], arguments: Sequence[Converted]) -> Device:
    """Returns the device on which the arrays are, since they are never copied. All of `named` must agree."""
    # A host array in a struct may be only the contents of a field, so it decides if nothing else does.
    inner = {array.device for each in arguments for array in each.inner}
    devices = {each for each in named if isinstance(each, Device)}
    if len(devices) > 1:
        raise BadValueError("the buffers, the stream and the kernel must belong to one device, but do not")
    places = {each.array.device for each in arguments if each.array}
    places.update(inner - {"cpu"})
    places.update(each for each in named if isinstance(each, str) and each != "auto")
    places.update(each.name.partition(" ")[0] for each in devices)
    if any(place.startswith("cuda:") for place in places):
        places.discard("cuda")  # which means any GPU
    if any(place.startswith("cpu:") for place in places):
        places.discard("cpu")  # which is where the arrays are, whatever GPU it imitates
    if len(places) > 1:
        raise BadValueError(
            f"the arrays and the device must be in one place, but are on {' and '.join(sorted(places))}"
        )
    place = next(iter(places or inner), "auto")
    if devices and place.startswith("cpu:") and named_device(place) not in devices:
        raise BadValueError(f"the buffers, the stream or the kernel belong to another device than {place}")
    return devices.pop() if devices else named_device(place)


def _borrow_stream(device: Device, handle: int) -> _native.Stream:
    return _native.Stream(device._native, handle, ())


def _wait_for_producers(device: Device, arguments: Sequence[Converted], stream: int | None) -> None:
    """Waits for each stream that is writing an array, unless the kernel will run on that very stream."""
    arrays = [array for each in arguments for array in (each.array, *each.inner) if array]
    writers = {array.stream for array in arrays if array.stream is not None}
    for writer in sorted(writers - {stream}):
        _borrow_stream(device, writer).synchronize(None)


def _allocate_outputs(
    kernel: _native.Kernel, device: Device, shape: Shape, arguments: list[Converted], as_buffers: bool
) -> list[Any]:
    """Returns the outputs that were left out, and adds them to `arguments`."""
    outputs: list[Any] = []
    for index, element, number, extents in kernel.outputs(shape, [each.arg for each in arguments]):
        if device.name != "cpu" and not as_buffers:
            raise BadValueError(
                f"argument {index} is missing, "
                f"and outputs are allocated only on the CPU or beside buffers; it needs {element}{extents}"
            )
        output = (device if as_buffers else np).zeros(extents, numpy_type(element))
        if isinstance(output, Buffer):
            output._type = number
        converted = _convert(str(index), output)
        # NumPy lacks some types, whose arrays hold their bits.
        arguments.append(converted._replace(arg=converted.arg._replace(type=number)))
        outputs.append(output)
    return outputs


def _convert(key: int | str, value: Any, stream: int | None = None, takes_strides: bool = False) -> Converted:
    if isinstance(value, StructValue):
        return value.convert(stream)
    if isinstance(value, TensorMap):
        tensor = _convert(key, value.array, stream, takes_strides=True)
        return tensor._replace(arg=tensor.arg._replace(box=value._box))
    if isinstance(value, Buffer):
        return Converted(value._as_arg(key if isinstance(key, str) else ""))
    return convert(key, value, stream, takes_strides)


def _mark_structs(
    signature: Signature, args: Sequence[Any], named: Mapping[str, Any]
) -> list[tuple[int | str, Any]]:
    """Gives each argument with its position or name, and as a StructValue if it goes by its members."""
    parameters = signature.facts["parameters"]
    by_key: dict[int | str, Any] = {}
    unnamed = []
    for each in parameters:
        names = named.keys() & {each["name"], str(each["index"]), f"param_{each['index']}"} if named else ()
        by_key.update(dict.fromkeys(names, each))
        if not names and not each["hidden"]:
            unnamed.append(each)
    if len(args) < len(unnamed):
        required = [each for each in unnamed if not _may_be_left_out(signature, each)]
        unnamed = required if len(required) == len(args) else unnamed
    by_key.update(enumerate(unnamed))
    given: list[tuple[int | str, Any]] = [*enumerate(args), *named.items()]
    return [(key, _mark_struct(key, value, by_key.get(key))) for key, value in given]


def _mark_struct(key: int | str, value: Any, parameter: Mapping[str, Any] | None) -> Any:
    if isinstance(value, TensorMap | Buffer | int | float):
        return value
    is_struct = parameter is not None and (
        takes_members(parameter) or (has_fields(parameter) and isinstance(value, np.void | list | tuple))
    )
    return StructValue(key, value, parameter or {}) if is_struct or names_members(value) else value


def _leaves(value: Any) -> Iterable[Any]:
    if isinstance(value, StructValue):
        return value.leaves()
    return [value.array if isinstance(value, TensorMap) else value]


def _launch(
    kernel: _native.Kernel,
    device: Device,
    shape: Shape,
    arguments: Sequence[Converted],
    held: Held,
    stream: int | Stream | None,
    on_print: Callable[[str], object] | None,
    should_stop: Callable[[], object] | None,
) -> str:
    """Launches on `stream`, or on that of the arrays' owner, and returns the warnings as lines of text."""
    args = [each.arg for each in arguments]
    in_variables = held.arrays()  # Another thread may set the variables while the kernel runs.
    if isinstance(stream, Stream):
        if on_print or should_stop:
            raise BadTypeError("a launch on a Stream uses the stream's own `on_print` and `cancel`")
        _wait_for_producers(device, arguments, None)
        doubts = kernel.submit(shape, args, stream._native)
        stream._hold((arguments, held, in_variables))
        return doubts
    _wait_for_producers(device, arguments, stream or DEFAULT_STREAM)
    if stream is None:
        with device._reporting():
            return kernel.launch(shape, args, on_print, should_stop, None)
    if device.name == "cpu":
        raise BadValueError("stream is a CUDA stream, but the kernel runs on the CPU device")
    borrowed = _borrow_stream(device, stream)
    doubts = kernel.submit(shape, args, borrowed)
    borrowed.synchronize(None)
    return doubts


class Kernel:
    """A kernel, from `binary[name]` or `Watcher.kernel`. Call it to launch it; see `Kernel.__call__`."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __repr__(self) -> str:
        return f"<kernspect.Kernel {self.signature}>"

    @property
    def signature(self) -> Signature:
        """The kernel's signature as it is now. That of a watched kernel may change with each reload."""
        return self._source.signature()

    def variable(self, name: str, dtype: DTypeLike = np.uint8, device: str | Device = "auto") -> Buffer:
        """Returns a `__device__` or `__constant__` variable of the kernel's module, as a flat buffer.

        `name` is a symbol or a C++ name. Each device has its own copy of the variable, and the buffer
        follows each reload. Raises `Error` unless the variable is one value of `dtype` or an array of them;
        any variable counts as an array of uint8.
        """
        place = self._device_for(device)
        element = to_element(dtype)
        scalar = type_of_numpy(element) if type_of_numpy(element) in SCALAR_TYPES.values() else UNTYPED
        return Buffer(place, self._source.load(place).variable(name, scalar, element.itemsize), element, None)

    def get_variable(self, name: str, device: str | Device = "auto") -> Any:
        """Returns a copy of a variable, or of a part of one such as "world.gravity".

        A struct becomes a dict, an array of numbers a NumPy array, and a value of an unknown type bytes.
        Raises `Error` if there is no such variable or part.
        """
        return get_variable(self._source.load(self._device_for(device)), name)

    def set_variable(self, name: str, value: Any, device: str | Device = "auto") -> None:
        """Sets a variable, or a part of one, from any value that a parameter of its type would take.

        An array or a `Buffer` that it then points to stays alive until that pointer is set to something
        else. Raises `Error` if the value does not fit, and the variable then stays as it was.
        """
        owners = [each.device for each in StructValue(name, value, {}).leaves() if isinstance(each, Buffer)]
        place = (
            _choose_device([self._source.device(), device, *owners], ())
            if owners
            else self._device_for(device)
        )
        kernel = self._source.load(place)
        found = describe(kernel, name)
        converted = StructValue(name, value, found["part"]["field"] or {}).convert(None)
        _choose_device([place], [converted])
        _wait_for_producers(place, [converted], None)
        doubts = self._source.held().set_variable(kernel, place, found["variables"][0], name, converted)
        for doubt in doubts.splitlines():
            warnings.warn(doubt, stacklevel=2)

    def _device_for(self, device: str | Device) -> Device:
        own = self._source.device()
        return _choose_device([own, device], ()) if own else to_device(device)

    def __call__(
        self,
        /,
        *args: Any,
        grid: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        cluster: int | Sequence[int] | None = None,
        shared: int | None = None,
        cooperative: bool | None = None,
        device: str | Device | None = None,
        stream: int | Stream | None = None,
        threads: int | None = None,
        timeout: float | None = None,
        engine: str | None = None,
        on_print: Callable[[str], object] | None = None,
        should_stop: Callable[[], object] | None = None,
        **named: Any,
    ) -> Any:
        """Checks every argument, launches the kernel, and waits for it unless `stream` is a `Stream`.

        Arguments go by position or by name. Each is a number, a NumPy scalar for an exact type, an array, a
        `Buffer`, a `TensorMap`, or None for a null pointer. A struct is a dict, a dataclass, a NumPy record,
        a list or a tuple of such values, or else its bytes. Arrays are never copied, so the kernel runs
        where they are.

        - `grid`, `block` and `cluster` are one to three numbers, and `shared` is the bytes of dynamic shared
          memory. What is left out comes from the kernel or its sidecar.
        - `cooperative` makes all blocks resident at once, for a kernel that calls grid.sync().
        - `device` is a `Device` or its name, and `stream` is a `Stream` or the handle of a CUDA stream.

        The other options are for the CPU device:

        - `threads` is the number of host threads, and `timeout` ends the launch after so many seconds.
        - `engine` is "auto", "interpreter" or "jit".
        - `on_print` takes the text of the kernel's printf.
        - `should_stop` is asked many times a second whether to end the launch.

        Returns the outputs that were left out and that have a shape rule: one as it is, several as a tuple,
        and None if there are none. They are buffers if any argument is one, and otherwise NumPy arrays.

        Raises `Error` if the launch is refused, if the kernel fails, or if `device` is a `Checker` that has
        findings.
        """
        signature = self.signature
        _refuse_double_meanings(
            signature,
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
            on_print=on_print,
            should_stop=should_stop,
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
        given = _mark_structs(signature, args, named)
        values = [leaf for _, value in given for leaf in _leaves(value)]
        if stream is None:
            stream = next(filter(None, map(stream_of, values)), None)
        elif not isinstance(stream, Stream):
            stream = to_count("stream", stream, 64)
        takes_strides = any(
            "stride_rule" in each or "tensor_map" in each for each in signature.facts["parameters"]
        )
        handle = None if isinstance(stream, Stream) else stream
        arguments = [_convert(key, value, handle, takes_strides) for key, value in given]

        owners = [value.device for value in values if isinstance(value, Buffer)]
        of_stream = stream.device if isinstance(stream, Stream) else None
        place = _choose_device([device, of_stream, self._source.device(), *owners], arguments)
        kernel = self._source.load(place)
        outputs = _allocate_outputs(kernel, place, shape, arguments, as_buffers=bool(owners))
        doubts = _launch(kernel, place, shape, arguments, self._source.held(), stream, on_print, should_stop)
        for doubt in doubts.splitlines():
            warnings.warn(doubt, stacklevel=2)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def _may_be_left_out(signature: Signature, parameter: Mapping[str, Any]) -> bool:
    strides = [rule for each in signature.facts["parameters"] for rule in each.get("stride_rule", ())]
    return (
        "shape_rule" in parameter or parameter["semantic"] == "element_count" or parameter["name"] in strides
    )


def _refuse_double_meanings(
    signature: Signature, positional_count: int, named: Mapping[str, Any], /, **options: object
) -> None:
    """Refuses a keyword, such as `threads`, that could be meant either as an option or as an argument.

    It is surely the option only if the parameter of that name has been given by position.
    """
    unnamed = [
        each for each in signature.facts["parameters"] if not each["hidden"] and each["name"] not in named
    ]
    if positional_count >= len(unnamed):
        return
    for position, parameter in enumerate(unnamed):
        may_be_left_out = position >= positional_count or _may_be_left_out(signature, parameter)
        if may_be_left_out and options.get(parameter["name"]) is not None:
            raise BadTypeError(
                f"'{parameter['name']}' is both a launch option and a parameter of {signature}; "
                f"give every argument by position, and the keyword is then the option"
            )
