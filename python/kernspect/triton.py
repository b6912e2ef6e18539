"""Compiles a Triton kernel ahead of time, with no GPU, into PTX and a full sidecar."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

__all__ = ["export"]

_SCRATCH_NAMES = ("global_scratch", "profile_scratch")
_WARP_SIZE = 32
_TYPES = {
    **{f"i{bits}": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "i1": "bool",
    "u1": "bool",
    "bf16": "bf16",
}


def export(
    kernel: Any,
    folder: str | Path,
    *,
    signature: Mapping[str, str],
    constants: Mapping[str, Any] | None = None,
    grid: str | Sequence[str | int] | None = None,
    shapes: Mapping[str, str] | None = None,
    count: str | None = None,
    arch: int = 80,
    **options: Any,
) -> Path:
    """Writes NAME.ptx and its sidecar into `folder`, and returns the path of the PTX.

    signature: each run-time argument's Triton type, such as "*fp32" or "i32". A suffix ":16"
        promises that a pointer is aligned to 16 bytes, or that an integer is a multiple of 16.
        Every launch checks these promises.
    constants: the value of each constexpr argument that has no default.
    grid: a rule such as "ceil(n/1024)", or one for each axis.
    shapes: a shape rule for each buffer that has one. Outputs with a rule are allocated.
    count: the argument that counts the elements of the first input, and so may be left out.
    options: for Triton's compiler, such as num_warps.
    """
    defaults = {each.name: each.default for each in kernel.params if each.is_constexpr and each.has_default}
    constants = {**defaults, **(constants or {})}
    shapes = shapes or {}
    _check_names(kernel.arg_names, signature, constants, [*shapes, *([count] if count else [])])
    compiled = _compile(kernel, signature, constants, arch, options)

    names = [name for name in kernel.arg_names if name in signature]
    parameters = [_describe(name, signature[name], shapes.get(name), name == count) for name in names]
    metadata = compiled.metadata
    sidecar = {
        "document": "sidecar",
        "format": 1,
        "name": metadata.name,
        "generated": True,
        "needs_review": False,
        "block": [_WARP_SIZE * metadata.num_warps, 1, 1],
        "grid": grid if grid is None or isinstance(grid, str) else list(grid),
        "shared_memory_dynamic": metadata.shared,
        "triton_constants": {name: _plain(value) for name, value in constants.items()},
        "parameters": [
            {"index": index, **each} for index, each in enumerate(parameters + _scratch(metadata))
        ],
    }
    path = Path(folder) / f"{metadata.name}.ptx"
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, compiled.asm["ptx"])
    _write(_sidecar_path(path), json.dumps(sidecar, indent=2) + "\n")
    return path


def _check_names(
    arguments: Sequence[str],
    signature: Mapping[str, str],
    constants: Mapping[str, Any],
    others: Sequence[str],
) -> None:
    for name in [*signature, *constants]:
        if name not in arguments:
            raise ValueError(f"the kernel has no argument '{name}'; it has {', '.join(arguments)}")
    for name in arguments:
        if (name in signature) == (name in constants):
            raise ValueError(f"'{name}' must be in exactly one of `signature` and `constants`")
    for name in others:
        if name not in signature:
            raise ValueError(f"'{name}' is not in `signature`")


def _split_promise(written: str) -> tuple[str, int]:
    triton_type, _, promise = written.partition(":")
    if promise not in ("", "16"):
        raise ValueError(f"in '{written}': the only promise that Triton takes is ':16'")
    return triton_type, int(promise or 1)


def _compile(
    kernel: Any,
    signature: Mapping[str, str],
    constants: Mapping[str, Any],
    arch: int,
    options: dict[str, Any],
) -> Any:
    # Imported here, so that the rest of the package works without Triton.
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    types, promises = {}, {}
    for index, name in enumerate(kernel.arg_names):
        types[name], promise = _split_promise(signature.get(name, "constexpr"))
        if promise > 1:
            promises[(index,)] = [["tt.divisibility", promise]]
    source = ASTSource(kernel, types, constexprs=dict(constants), attrs=promises)
    return triton.compile(source, target=GPUTarget("cuda", arch, _WARP_SIZE), options=options)


def _describe(name: str, written: str, shape_rule: str | None, is_count: bool) -> dict[str, Any]:
    triton_type, promise = _split_promise(written)
    is_pointer = triton_type.startswith("*")
    scalar = _TYPES.get(triton_type.lstrip("*k"))  # "*k" is a pointer to const
    entry: dict[str, Any] = {"name": name, "is_pointer": is_pointer}
    entry["element_type" if is_pointer else "type"] = scalar
    if promise > 1:
        entry["alignment" if is_pointer else "multiple_of"] = promise
    if shape_rule:
        entry["shape_rule"] = shape_rule
    if is_count:
        entry["semantic"] = "element_count"
    return entry


def _scratch(metadata: Any) -> list[dict[str, Any]]:
    sizes = {name: getattr(metadata, f"{name}_size", None) for name in _SCRATCH_NAMES}
    return [
        {"name": name, "is_pointer": True, "hidden": True, "scratch_bytes": size}
        for name, size in sizes.items()
        if size is not None
    ]


def _plain(value: Any) -> Any:
    return value if value is None or isinstance(value, bool | int | str) else str(value)


def _sidecar_path(ptx: Path) -> Path:
    """NAME.json, unless Triton or someone else has it."""
    shared, own = ptx.with_suffix(".json"), ptx.with_suffix(".kernspect.json")
    is_taken = shared.exists() and '"document": "sidecar"' not in shared.read_text(errors="replace")
    return own if own.exists() or is_taken else shared


def _write(path: Path, text: str) -> None:
    """A program that is watching the file never sees half of it."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)
