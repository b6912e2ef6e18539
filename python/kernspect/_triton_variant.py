"""Settles what @triton.autotune and @triton.heuristics would settle at each launch.

A shipped kernel has no Python around it, so the export fixes one configuration and one value for each
heuristic. A heuristic such as `EVEN: n % BLOCK == 0` makes code that is wrong for other arguments. So it
becomes a condition in the sidecar, and a launch for which Triton would have chosen another value is refused.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._errors import BadTypeError, BadValueError
from ._triton_parameters import Written
from ._triton_rules import Tracer, UntraceableError


def layers_of(kernel: Any) -> Iterator[Any]:
    """Yields the decorators from the outermost on, and last the function that @triton.jit has made."""
    while not hasattr(kernel, "params"):
        if not hasattr(kernel, "configs") and not isinstance(getattr(kernel, "values", None), Mapping):
            raise BadTypeError(
                f"export takes a function under @triton.jit, with TRITON_INTERPRET unset, "
                f"but this is {kernel!r}"
            )
        yield kernel
        kernel = kernel.fn
    yield kernel


def configs_of(kernel: Any) -> list[Any]:
    return [config for layer in layers_of(kernel) for config in getattr(layer, "configs", ())]


def _list(configs: list[Any]) -> str:
    return "".join(f"\n  {index}: {config}" for index, config in enumerate(configs))


@dataclass
class Variant:
    function: Any
    signature: Mapping[str, Written]
    constants: dict[str, Any]
    options: dict[str, Any]
    conditions: list[str] = field(default_factory=list)

    def known(self) -> dict[str, Any]:
        """Returns what a heuristic or a grid function sees, besides the arguments of the launch."""
        defaults = {
            each.name: each.default for each in self.function.params if each.is_constexpr and each.has_default
        }
        return {**defaults, **self.options, **self.constants}

    def _values_like(self, name: str) -> dict[str, Any]:
        return self.constants if name in self.function.arg_names else self.options

    def _settle(self, name: str, value: Any, origin: str) -> None:
        if name in self.signature:
            self.conditions.append(f"{name} == {int(value)}")
        elif (given := self._values_like(name).setdefault(name, value)) != value:
            raise BadValueError(f"{name} is given as {given!r}, but {origin} sets it to {value!r}")

    def _fits(self, config: Any) -> bool:
        return all(
            self._values_like(name).get(name, value) == value for name, value in config.all_kwargs().items()
        )

    def apply_tuning(self, configs: list[Any], config: Any) -> None:
        if config is None:
            fitting = [each for each in configs if self._fits(each)]
            tuned = {name for each in configs for name in each.kwargs}
            if not fitting and tuned <= self.constants.keys():
                return  # The caller has made a configuration of their own.
            if len(fitting) != 1:
                raise BadValueError(
                    f"{self.function.__name__} is autotuned, so choose one of these with config=, "
                    f"or use export_configs for all:{_list(configs)}"
                )
            config = fitting[0]
        elif isinstance(config, int):
            if not 0 <= config < len(configs):
                raise BadValueError(f"there is no configuration {config}; there are:{_list(configs)}")
            config = configs[config]
        for name, value in config.all_kwargs().items():
            self._settle(name, value, "the configuration")
        if config.pre_hook is not None:
            raise BadValueError(
                "the configuration has a pre_hook, which cannot be exported; if whoever launches will do "
                "its work, pass config= a triton.Config without it"
            )

    def apply_heuristic(self, name: str, heuristic: Any, is_trusted: bool) -> None:
        is_given = name in self._values_like(name)
        # An option such as num_warps changes only the speed.
        if is_given and (is_trusted or name not in self.function.arg_names):
            return
        tracer = Tracer(heuristic, self.signature, self.known())
        try:
            if name in self.signature:
                self.conditions += [] if is_trusted else [tracer.condition_for_argument(name)]
            elif fixed := tracer.constant():
                self._settle(name, fixed[0], "its heuristic")
            elif not is_given:
                raise BadValueError(
                    f"the heuristic for {name} depends on the launch, so give the value to export"
                )
            elif (condition := tracer.condition_for(self.constants[name])) == "0":
                raise BadValueError(f"the heuristic for {name} never gives {self.constants[name]!r}")
            else:
                self.conditions.append(condition)
        except UntraceableError as problem:
            raise BadValueError(
                f"the heuristic for {name} {problem}. Otherwise give its value, "
                f"name it in ignore_heuristics=, and say in requires= for which launches that value is right"
            ) from problem


def choose_variant(
    kernel: Any,
    signature: Mapping[str, Written],
    constants: Mapping[str, Any],
    options: Mapping[str, Any],
    config: Any,
    ignored: Collection[str],
) -> Variant:
    *decorators, function = layers_of(kernel)
    variant = Variant(function, signature, dict(constants), dict(options))
    heuristics = [name for each in decorators for name in getattr(each, "values", ())]
    if unknown := [name for name in ignored if name not in heuristics]:
        raise BadValueError(f"the kernel has no heuristic for '{unknown[0]}'")
    if config is not None and not configs_of(kernel):
        variant.apply_tuning([], config)
    for decorator in decorators:
        if hasattr(decorator, "configs"):
            variant.apply_tuning(decorator.configs, config)
        for name, heuristic in getattr(decorator, "values", {}).items():
            variant.apply_heuristic(name, heuristic, name in ignored)
    variant.constants = {
        name: value for name, value in variant.known().items() if name not in variant.options
    }
    return variant
