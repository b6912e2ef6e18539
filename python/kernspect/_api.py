"""Opens files, and answers questions about them."""

import functools
import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arguments import to_count
from ._device import Device
from ._errors import BadTypeError
from ._kernel import Kernel
from ._signature import Signature, parse_signature
from ._variables import Held


class _KernelOfBinary(NamedTuple):
    binary: "Binary"
    name: str

    def device(self) -> None:
        return None

    def signature(self) -> Signature:
        return self.binary._signatures[self.name]

    def held(self) -> Held:
        return self.binary._held

    def load(self, device: Device) -> _native.Kernel:
        kernel = self.binary._native.load(device._native, self.name)
        self.binary._pass_on_warnings(depth=4)
        return kernel


class Binary:
    """An opened file, folder or wheel, which comes from `kernspect.open` or `Loader.open`.

    `binary[name]` gives a `Kernel`, by its symbol, its C++ name, its base name or a glob. That raises
    `Error` unless exactly one kernel has the name. Iterating gives the symbols of all kernels, and `len`
    counts them.

    The kernels of one binary share the variables of their module. Opening the file again gives it new ones.
    """

    def __init__(self, native: _native.Binary, name: str, loader: "Loader") -> None:
        self._native, self._name, self.loader = native, name, loader
        self._signatures: dict[str, Signature] = {}
        self._held = Held()
        self._warned_of: set[str] = set()

    def __repr__(self) -> str:
        return f"<kernspect.Binary {self._name!r}>"

    def __getitem__(self, name: str) -> Kernel:
        # Kernels are not kept here. That would be a cycle, which would hold the variables until a collection.
        if name not in self._signatures:
            self._signatures[name] = parse_signature(self._native.find(name, ""))
            self._pass_on_warnings()
        return Kernel(_KernelOfBinary(self, name))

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
        """Every build of every kernel, so a kernel that is in three images is here three times."""
        found = self._native.kernels()
        self._pass_on_warnings()
        return tuple(map(parse_signature, found))

    @functools.cached_property
    def variables(self) -> tuple[Mapping[str, Any], ...]:
        """The `__device__` and `__constant__` variables of every image, as in `kernspect inspect --json`."""
        return tuple(parse_document(self._native.variables())["variables"])

    def find(self, name: str, gpu: str | None = None) -> Signature:
        """Returns the build of the kernel `name` that `gpu`, such as "sm_86" or "H100", would run.

        With no `gpu` it is the kernel's PTX if it has any, and otherwise its first build, provided that all
        builds have one layout. Raises `Error` unless that picks exactly one.
        """
        found = self._native.find(name, gpu or "")
        self._pass_on_warnings()
        return parse_signature(found)

    def ptx(self, name: str) -> str:
        """Returns the text of the PTX module that has the kernel `name`. Raises `Error` if there is none."""
        return self._native.ptx(name)

    def check(self) -> None:
        """Validates every image, kernel and sidecar, and raises `Error` with every problem if any is bad."""
        self._native.check()
        self._pass_on_warnings()

    def compat(self, *gpus: str, driver: str = "", kernel: str = "") -> Mapping[str, Any]:
        """Returns which GPUs can run the kernels, as the parsed JSON of `kernspect compat`.

        `gpus` are names such as "H100" or "sm_86", and with none it asks about all that are known. `driver`
        is a CUDA version such as "12.4", and `kernel` narrows the question to the kernels that it matches.
        """
        return parse_document(self._native.compat(",".join(gpus), driver, kernel))

    def size(self) -> Mapping[str, Any]:
        """Returns what takes the room in the file, as the parsed JSON of `kernspect size`."""
        return parse_document(self._native.size())

    def _pass_on_warnings(self, depth: int = 3) -> None:
        """Gives the warnings of this thread's last call, each only once for this file."""
        for doubt in _native.last_warnings().splitlines():
            if doubt not in self._warned_of:
                self._warned_of.add(doubt)
                warnings.warn(doubt, stacklevel=depth)


def parse_document(text: str) -> Mapping[str, Any]:
    document: Mapping[str, Any] = json.loads(text)
    return document


def _to_texts(what: str, given: Sequence[str | os.PathLike[str]]) -> list[str]:
    if isinstance(given, str | bytes | os.PathLike):
        raise BadTypeError(f"{what} must be a list, but is {given!r}")
    return [os.fspath(each) for each in given]


class Loader:
    """Options for opening files, with a cache of the code that was loaded from them.

    - `arch`, `kind` and `image` use only the images of one architecture, such as "sm_80", of one kind, such
      as "ptx", or with one index. For a bare PTX file, `arch` names the GPU that parameters are laid out
      for.
    - `file` uses only the files of a wheel or a folder that match a glob.
    - `max_ptx_version`, `max_registers` and `max_shared` refuse a kernel that needs more. `max_shared`
      counts bytes, and holds for a launch too.
    - `validate`, `optimize` and `sidecar` can be False, to skip the validation of PTX, to run code exactly
      as it is written, or to ignore the JSON beside a file.
    - `cache_bytes` bounds the memory of the cache. The default is 256 MiB.
    - `include_folders` and `definitions` are nvcc's -I and -D, for a `Watcher` of a `.cu` file.

    An option that cannot be understood raises `Error`.
    """

    def __init__(
        self,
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
        sidecar: bool = True,
        cache_bytes: int = 0,
        include_folders: Sequence[str | os.PathLike[str]] = (),
        definitions: Sequence[str] = (),
    ) -> None:
        self._native = _native.make_loader(
            arch,
            kind,
            max_ptx_version,
            to_count("max_registers", max_registers),
            to_count("max_shared", max_shared, 64),
            bool(validate),
            bool(optimize),
            bool(sidecar),
            None if image is None else to_count("image", image),
            file,
            to_count("cache_bytes", cache_bytes, 64),
            _to_texts("include_folders", include_folders),
            _to_texts("definitions", definitions),
        )

    def open(self, source: str | os.PathLike[str] | bytes, sidecar: bytes | None = None) -> Binary:
        """Opens a file or a folder by its path, or a binary that is given as bytes.

        Bytes may come with the content of their `sidecar`. The file is copied, so it may change afterwards.
        Raises `Error` if it cannot be read as a whole; `Binary.check` finds damage within it.
        """
        if not isinstance(source, bytes):
            if sidecar is not None:
                raise BadTypeError(
                    "a sidecar's content goes with a binary's content; a file has its sidecar beside it"
                )
            return Binary(_native.Binary(os.fspath(source), self._native), os.fspath(source), self)
        if sidecar is None:
            return Binary(_native.Binary.from_bytes(source, self._native), "<memory>", self)
        return Binary(
            _native.Binary.from_bytes_with_sidecar(source, sidecar, self._native, ""), "<memory>", self
        )

    def statistics(self) -> Mapping[str, float]:
        """Returns counts of the files and kernels that were read, their mean times, and the cache's state."""
        return self._native.statistics()

    def invalidate(self, path: str | os.PathLike[str] = "") -> None:
        """Drops the cached code that came from `path`, or all of it. What is open stays as it is."""
        self._native.invalidate(os.fspath(path))


shared_loader = functools.cache(Loader)


def open(source: str | os.PathLike[str] | bytes, *, sidecar: bool | bytes = True, **options: Any) -> Binary:
    """Opens a file or a folder by its path, or a binary that is given as bytes.

    `sidecar` may be False, to ignore the JSON beside the file, or the content of a sidecar for a binary that
    is given as bytes. `options` are those of `Loader`, and calls with equal options share one loader and its
    cache. Raises `Error` if the file cannot be read as a whole.
    """
    if isinstance(sidecar, bytes):
        return shared_loader(**options).open(source, sidecar)
    return shared_loader(**options, **({} if sidecar else {"sidecar": False})).open(source)


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> Mapping[str, Any]:
    """Returns how the kernels of two releases differ, as the parsed JSON of `kernspect diff`.

    Each path is of a binary, a folder or a saved inspection. Raises `Error` if one cannot be read.
    """
    return parse_document(_native.diff(os.fspath(old), os.fspath(new), _native.Loader()))
