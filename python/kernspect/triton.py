"""Compiles a Triton kernel ahead of time, with no GPU, into PTX and a full sidecar."""

import dataclasses
import importlib.util
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._errors import BadTypeError, BadValueError, Error
from ._triton_files import write_export
from ._triton_parameters import (
    Entry,
    Written,
    describe_parameters,
    launch_facts,
    promises_of,
    without_promises,
)
from ._triton_ptx import rename, without_paths
from ._triton_rules import Tracer, UntraceableError, with_constants
from ._triton_variant import Variant, choose_variant, configs_of, layers_of

__all__ = ["export", "export_configs"]

_WARP_SIZE = 32

Rule = str | int


def export(
    kernel: Any,
    folder: str | Path,
    *,
    signature: Mapping[str, Written],
    constants: Mapping[str, Any] | None = None,
    config: Any = None,
    grid: Rule | Sequence[Rule] | Callable[[Any], Any] | None = None,
    shapes: Mapping[str, str] | None = None,
    strides: Mapping[str, Rule | Sequence[Rule]] | None = None,
    requires: str | Sequence[str] = (),
    ignore_heuristics: Collection[str] = (),
    count: str | None = None,
    arch: int = 80,
    name: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Compiles `kernel`, writes NAME.ptx and its sidecar into `folder`, and returns the path of the PTX.

    - `signature` gives each run-time argument's Triton type, such as `"*fp32"` or `"i32"`, or a tuple of
      types. A suffix ":16" promises that a pointer is aligned to 16 bytes, or that an integer is a multiple
      of 16. Every launch checks these promises.
    - `constants` gives the value of each constexpr argument that no default, configuration or heuristic
      gives.
    - `config` is for an autotuned kernel. It is a `triton.Config`, or the position of one among the kernel's
      own.
    - `grid` is a rule such as "cdiv(n, BLOCK)", or one for each axis, or the function that Triton would
      take. It counts programs, as in Triton. Every rule may name constants.
    - `shapes` gives a shape rule for each buffer that has one. A launch allocates the outputs that have a
      rule.
    - `strides` gives the stride of each axis, such as `["x_step", 1]`, for each buffer that may be a strided
      view.
    - `requires` lists conditions such as "n <= BLOCK". A launch that breaks one is refused.
    - `ignore_heuristics` lists the heuristics that are not to become such conditions, by the names that they
      set.
    - `count` names the argument that counts the elements of the first input, which a launch may then leave
      out.
    - `arch` is the architecture to compile for, such as 90 for sm_90.
    - `name` is the name of the files, and of the kernel within them. By default it is the function's.
    - `overwrite` replaces whatever has that name. Without it, exporting the same variant again keeps edits
      to its sidecar, and exporting another variant raises `FileExistsError`.
    - Other keywords, such as `num_warps`, go to Triton's compiler.

    Raises `kernspect.Error` if a name, a type, a rule or an option does not fit the kernel.
    """
    if name is not None and not re.fullmatch(r"[A-Za-z]\w*|_\w+", name, re.ASCII):
        raise BadValueError(
            f"name must be letters, digits and underscores, as a kernel's is, but is {name!r}"
        )
    variant = choose_variant(kernel, signature, constants or {}, options, config, _as_list(ignore_heuristics))
    function, constants = variant.function, variant.constants
    _check_names(function.arg_names, signature, constants)
    signature = {each: signature[each] for each in function.arg_names if each in signature}
    grid_rule = _grid_rule(grid, variant)
    compiled = _compile(function, signature, constants, arch, variant.options)

    metadata = compiled.metadata
    name = name or metadata.name
    additions = _parameter_rules(shapes or {}, strides or {}, count, constants)
    conditions = [with_constants(each, constants) for each in _as_list(requires)] + variant.conditions
    sidecar = {
        "document": "sidecar",
        "format": 1,
        "name": name,
        "generated": True,
        "needs_review": False,
        **launch_facts(metadata),
        "grid": grid_rule,
        "launch_conditions": conditions or None,
        "triton_constants": {each: _plain(value) for each, value in constants.items()},
        "parameters": describe_parameters(signature, metadata, additions),
    }
    ptx = without_paths(rename(compiled.asm["ptx"], metadata.name, name))
    _check_rules(ptx, sidecar)
    identity = {
        "function": function.__name__,
        "signature": signature,
        "constants": sidecar["triton_constants"],
        "arch": arch,
        "options": {each: _plain(value) for each, value in variant.options.items()},
    }
    path = Path(folder) / f"{name}.ptx"
    write_export(path, ptx, sidecar, identity, overwrite)
    return path


def export_configs(kernel: Any, folder: str | Path, *, name: str | None = None, **rest: Any) -> list[Path]:
    """Exports each configuration of an autotuned kernel, as NAME_0, NAME_1 and so on, and returns the paths.

    The other keywords are those of `export`. Raises `kernspect.Error` if the kernel is not autotuned.
    """
    *_, function = layers_of(kernel)
    configs = configs_of(kernel)
    if not configs:
        raise BadValueError(f"{function.__name__} is not autotuned, so use export")
    stem = name or function.__name__
    return [
        export(kernel, folder, config=each, name=f"{stem}_{index}", **rest)
        for index, each in enumerate(configs)
    ]


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given)


def _grid_rule(grid: Any, variant: Variant) -> Any:
    if grid is None:
        return None
    if isinstance(grid, str):
        return with_constants(grid, variant.constants)
    if not callable(grid):
        return [with_constants(each, variant.constants) for each in _as_list(grid)]
    try:
        return Tracer(grid, variant.signature, variant.known()).grid()
    except UntraceableError as problem:
        raise BadValueError(
            f'the grid function {problem}. A rule such as "cdiv(n, BLOCK)" serves too'
        ) from problem


def _parameter_rules(
    shapes: Mapping[str, str], strides: Mapping[str, Any], count: str | None, constants: Mapping[str, Any]
) -> Mapping[str, Entry]:
    additions: defaultdict[str, Entry] = defaultdict(dict)
    for name, rule in shapes.items():
        additions[name]["shape_rule"] = with_constants(rule, constants)
    for name, rules in strides.items():
        additions[name]["stride_rule"] = [with_constants(each, constants) for each in _as_list(rules)]
    if count:
        additions[count]["semantic"] = "element_count"
    return additions


def _check_rules(ptx: str, sidecar: Mapping[str, Any]) -> None:
    """Refuses a bad rule now, and not when the kernel is loaded. That needs the library to be built."""
    if importlib.util.find_spec("._native", __package__) is None:
        return
    from . import _api

    try:
        _api.open(ptx.encode(), sidecar=json.dumps(sidecar).encode(), validate=False)._native.find(
            sidecar["name"], ""
        )
    except Error as error:
        raise BadValueError(f"the kernel could not be loaded: {error.errors[0]['message']}") from None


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


def _plain(value: Any) -> Any:
    return value if value is None or isinstance(value, bool | int | str) else str(value)
