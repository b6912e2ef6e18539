"""Compiles a Triton kernel ahead of time, with no GPU, into PTX and a full sidecar."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._errors import BadTypeError, BadValueError
from ._triton_files import write_export
from ._triton_parameters import Written, describe_parameters, promises_of, without_promises

__all__ = ["export"]

_WARP_SIZE = 32


def export(
    kernel: Any,
    folder: str | Path,
    *,
    signature: Mapping[str, Written],
    constants: Mapping[str, Any] | None = None,
    grid: str | Sequence[str | int] | None = None,
    shapes: Mapping[str, str] | None = None,
    count: str | None = None,
    arch: int = 80,
    name: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Writes NAME.ptx and its sidecar into `folder`, and returns the path of the PTX.

    signature: each run-time argument's Triton type, such as "*fp32" or "i32", or a tuple of types. A suffix
        ":16" promises that a pointer is aligned to 16 bytes, or that an integer is a multiple of 16.
        Every launch checks these promises.
    constants: the value of each constexpr argument that has no default.
    grid: a rule such as "ceil(n/1024)", or one for each axis. It counts programs, as in Triton.
    shapes: a shape rule for each buffer that has one. Outputs with a rule are allocated.
    count: the argument that counts the elements of the first input, and so may be left out.
    name: of the files, and of the kernel within them. By default it is the function's.
    overwrite: replaces whatever has that name. Otherwise, exporting the same variant again keeps edits to
        its sidecar, and exporting another variant raises FileExistsError.
    options: for Triton's compiler, such as num_warps.
    """
    defaults = {each.name: each.default for each in kernel.params if each.is_constexpr and each.has_default}
    constants = {**defaults, **(constants or {})}
    _check_names(kernel.arg_names, signature, constants)
    if name is not None and not re.fullmatch(r"[A-Za-z]\w*|_\w+", name, re.ASCII):
        raise BadValueError(
            f"name must be letters, digits and underscores, as a kernel's is, but is {name!r}"
        )
    signature = {each: signature[each] for each in kernel.arg_names if each in signature}
    compiled = _compile(kernel, signature, constants, arch, options)

    metadata = compiled.metadata
    name = name or metadata.name
    sidecar = {
        "document": "sidecar",
        "format": 1,
        "name": name,
        "generated": True,
        "needs_review": False,
        "block": [_WARP_SIZE * metadata.num_warps, 1, 1],
        "grid": grid if grid is None or isinstance(grid, str) else list(grid),
        "shared_memory_dynamic": metadata.shared,
        "blocks_per_program": [metadata.num_ctas, 1, 1],
        "cooperative_launch": metadata.launch_cooperative_grid,
        "triton_constants": {each: _plain(value) for each, value in constants.items()},
        "parameters": describe_parameters(signature, metadata, shapes or {}, count),
    }
    variant = {
        "function": kernel.__name__,
        "signature": signature,
        "constants": sidecar["triton_constants"],
        "arch": arch,
        "options": {each: _plain(value) for each, value in options.items()},
    }
    path = Path(folder) / f"{name}.ptx"
    write_export(path, _rename(compiled.asm["ptx"], metadata.name, name), sidecar, variant, overwrite)
    return path


def _check_names(
    arguments: Sequence[str], signature: Mapping[str, Written], constants: Mapping[str, Any]
) -> None:
    for name in [*signature, *constants]:
        if name not in arguments:
            raise BadValueError(f"the kernel has no argument '{name}'; it has {', '.join(arguments)}")
    for name in arguments:
        if (name in signature) == (name in constants):
            raise BadValueError(f"'{name}' must be in exactly one of `signature` and `constants`")


def _compile(
    kernel: Any,
    signature: Mapping[str, Written],
    constants: Mapping[str, Any],
    arch: int,
    options: dict[str, Any],
) -> Any:
    # Imported here, so that the rest of the package works without Triton.
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.compiler import CUDAOptions
    from triton.compiler import ASTSource

    # Triton itself ignores an option that it does not know.
    known = [each.name for each in dataclasses.fields(CUDAOptions)]
    for option in options:
        if option not in known:
            raise BadTypeError(
                f"'{option}' is no option of export or of Triton's compiler, which has {', '.join(known)}"
            )

    types, promises = {}, {}
    for index, name in enumerate(kernel.arg_names):
        types[name] = without_promises(signature[name]) if name in signature else "constexpr"
        for place, promise in promises_of(signature.get(name, ()), (index,)):
            promises[place] = [["tt.divisibility", promise]]
    source = ASTSource(kernel, types, constexprs=dict(constants), attrs=promises)
    return triton.compile(source, target=GPUTarget("cuda", arch, _WARP_SIZE), options=options)


def _rename(ptx: str, old: str, new: str) -> str:
    """Only the kernel and its parameters change, since a kernel may share its name with an instruction."""
    word = re.escape(old)
    return re.sub(rf"(?<=\.entry ){word}\b|\b{word}(?=_param_\d)", new, ptx)


def _plain(value: Any) -> Any:
    return value if value is None or isinstance(value, bool | int | str) else str(value)
