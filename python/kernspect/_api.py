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
    """An opened file. Index it by a kernel's name; iterate over it for the names.

    Its kernels share the variables of their module. Opening the file again gives it new ones.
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
        """Every build of every kernel."""
        found = self._native.kernels()
        self._pass_on_warnings()
        return tuple(map(parse_signature, found))

    @functools.cached_property
    def variables(self) -> tuple[Mapping[str, Any], ...]:
        """Those of every image, as `kernspect inspect --json` has them."""
        return tuple(parse_document(self._native.variables())["variables"])

    def find(self, name: str, gpu: str | None = None) -> Signature:
        """The build that a GPU such as "sm_86" would run, or else the PTX."""
        found = self._native.find(name, gpu or "")
        self._pass_on_warnings()
        return parse_signature(found)

    def ptx(self, name: str) -> str:
        """The text of the module that has the kernel."""
        return self._native.ptx(name)

    def check(self) -> None:
        """Raises Error, with every problem, if any image, kernel or sidecar is bad."""
        self._native.check()
        self._pass_on_warnings()

    def compat(self, *gpus: str, driver: str = "", kernel: str = "") -> Mapping[str, Any]:
        """The JSON of `kernspect compat`, for GPUs such as "H100", or with none for all that are known."""
        return parse_document(self._native.compat(",".join(gpus), driver, kernel))

    def size(self) -> Mapping[str, Any]:
        """The JSON of `kernspect size`."""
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
    """The command line's options for opening files, with a cache of their code, and statistics.

    `include_folders` and `definitions` are nvcc's -I and -D, for a Watcher of a `.cu` file.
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
        """Opens a file by its path, or its content given as bytes, which may bring that of its sidecar."""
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
        """Counts of the files and kernels that it has read, their mean times, and the state of its cache."""
        return self._native.statistics()

    def invalidate(self, path: str | os.PathLike[str] = "") -> None:
        """Forgets the cached code that came from `path`, or all of it. What is open stays as it is."""
        self._native.invalidate(os.fspath(path))


shared_loader = functools.cache(Loader)


def open(source: str | os.PathLike[str] | bytes, *, sidecar: bool | bytes = True, **options: Any) -> Binary:
    """As `Loader(**options).open`, but calls with equal options share one loader."""
    if isinstance(sidecar, bytes):
        return shared_loader(**options).open(source, sidecar)
    return shared_loader(**options, **({} if sidecar else {"sidecar": False})).open(source)


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> Mapping[str, Any]:
    """The JSON of `kernspect diff`. Each path is of a binary, a folder or a saved inspection."""
    return parse_document(_native.diff(os.fspath(old), os.fspath(new), _native.Loader()))
