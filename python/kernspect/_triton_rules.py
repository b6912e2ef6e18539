"""Turns a grid function, or a heuristic, into a rule that a sidecar can hold.

The function is called with stand-ins for the kernel's arguments, which write down what is done with them. So
`lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)`, with a BLOCK of 64, gives "((n + 64) - 1) // 64".

Python's `if`, `and` and `min` need to know whether a comparison holds. The function is then called again for
each answer, and the results are joined with the rules' own `if`.

Whatever a stand-in cannot write down makes it raise. A number that the function takes from around it would
silently stay as it was at the export, though it is mostly a size, so that is refused too.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from ._triton_parameters import Written

_MOST_CALLS = 64
_SMEARED_BITS = 64


class UntraceableError(Exception):
    """Its text completes "the function ..."."""


class _Opaque:
    """An argument that no rule can speak of. Without these, Python would give a meaningless answer."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _refuse(self, *_: Any) -> NoReturn:
        raise UntraceableError(f"uses {self.text} in a way that no rule can say")

    __bool__ = __eq__ = __ne__ = __hash__ = __str__ = __format__ = _refuse


def _text_of(value: Any, is_operand: bool = False) -> str:
    if isinstance(value, _Number):
        return f"({value.text})" if is_operand and value.is_compound else value.text
    if hasattr(value, "__index__"):
        return f"({int(value)})" if is_operand and value < 0 else str(int(value))
    raise UntraceableError(f"computes with a {type(value).__name__}, but rules have only integers")


def _operator(symbol: str, is_reflected: bool = False, is_condition: bool = False) -> Any:
    def apply(self: "_Number", other: Any) -> "_Number":
        left, right = (other, self) if is_reflected else (self, other)
        text = f"{_text_of(left, True)} {symbol} {_text_of(right, True)}"
        return _Number(text, self.path, is_compound=True, is_condition=is_condition)

    return apply


class _Number(_Opaque):
    def __init__(
        self, text: str, path: "_Path", is_compound: bool = False, is_condition: bool = False
    ) -> None:
        super().__init__(text)
        self.path, self.is_compound, self.is_condition = path, is_compound, is_condition

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __lt__, __le__ = _operator("<", is_condition=True), _operator("<=", is_condition=True)
    __gt__, __ge__ = _operator(">", is_condition=True), _operator(">=", is_condition=True)
    __eq__, __ne__ = _operator("==", is_condition=True), _operator("!=", is_condition=True)

    def __neg__(self) -> Any:
        return 0 - self

    def __truediv__(self, other: Any) -> "_Ratio":
        return _Ratio(f"{_text_of(self, True)} / {_text_of(other, True)}", self.path)

    def __rshift__(self, bits: int) -> "_Smear":
        return _Smear(self, 1) >> bits

    def __or__(self, other: Any) -> "_Smear":
        return _Smear(self, 1).__or__(other)

    def __bool__(self) -> bool:  # type: ignore[override]
        return self.path.decide(self.text)


class _Ratio(_Opaque):
    """Only math.ceil and math.floor make an integer of it again."""

    def __init__(self, text: str, path: "_Path") -> None:
        super().__init__(text)
        self.path = path

    def __ceil__(self) -> _Number:
        return _Number(f"ceil({self.text})", self.path)

    def __floor__(self) -> _Number:
        return _Number(f"floor({self.text})", self.path)


class _Smear(_Opaque):
    """A step of triton.next_power_of_2, which does `n |= n >> 1`, `n |= n >> 2` and so on, and then adds 1.

    It stands for `number` with each bit copied to the `width - 1` below it, and then shifted right.
    """

    def __init__(self, number: _Number, width: int, shift: int = 0) -> None:
        super().__init__(f"the bits of {number.text}")
        self.number, self.width, self.shift = number, width, shift

    def __rshift__(self, bits: int) -> "_Smear":
        return _Smear(self.number, self.width, self.shift + bits)

    def __or__(self, other: Any) -> "_Smear":
        is_next_step = isinstance(other, _Smear) and other.number is self.number and other.width == self.width
        if not is_next_step or (self.shift, other.shift) != (0, self.width):
            self._refuse()
        return _Smear(self.number, 2 * self.width)

    def __add__(self, other: Any) -> _Number:
        if (self.width, self.shift, _text_of(other)) != (_SMEARED_BITS, 0, "1"):
            self._refuse()
        text = self.number.text
        before = text.removesuffix(" - 1") if text.endswith(" - 1") else f"({text}) + 1"
        return _Number(f"next_power_of_2({before})", self.number.path)


class _Extents(_Opaque):
    def __init__(self, text: str, path: "_Path") -> None:
        super().__init__(text)
        self.path = path

    def __getitem__(self, axis: int) -> _Number:
        return _Number(f"{self.text}[{axis.__index__()}]", self.path)

    # Python would otherwise count through the axes for ever.
    __iter__ = _Opaque._refuse


class _Tensor(_Opaque):
    def __init__(self, name: str, path: "_Path") -> None:
        super().__init__(name)
        self.shape = _Extents(f"{name}.shape", path)

    def size(self, axis: int) -> _Number:
        return self.shape[axis]

    def numel(self) -> _Number:
        return _Number(f"{self.text}.size", self.shape.path)


class _Path:
    """The answers that one call of the function gets. Beyond those that are given, each is yes."""

    def __init__(self, answers: list[bool]) -> None:
        self.answers = answers
        self.questions: list[str] = []

    def decide(self, question: str) -> bool:
        if question not in self.questions:
            self.questions.append(question)
        if len(self.questions) > _MOST_CALLS:
            raise UntraceableError("loops on the kernel's arguments")
        position = self.questions.index(question)
        return position >= len(self.answers) or self.answers[position]


def _stand_in(name: str, written: Written, path: _Path) -> _Opaque:
    if isinstance(written, str) and written.startswith("*"):
        return _Tensor(name, path)
    if isinstance(written, str) and re.match(r"[iu]\d", written):
        return _Number(name, path)
    return _Opaque(name)


def _refuse_captured_values(function: Any, seen: set[Any]) -> None:
    """Looks into the functions that it calls too, but not into those of other modules."""
    if not inspect.isfunction(function) or function in seen:
        return
    seen.add(function)
    captured = inspect.getclosurevars(function)
    for name, value in {**captured.globals, **captured.nonlocals}.items():
        if not callable(value) and not inspect.ismodule(value):
            raise UntraceableError(
                f"takes `{name}` from around it, which would stay as it is now; read it from the function's "
                f"argument, or if it never changes make it a default, as in `lambda meta, {name}={name}: ...`"
            )
        if getattr(value, "__module__", None) == function.__module__:
            _refuse_captured_values(value, seen)


def _choose(question: str, if_so: str, if_not: str) -> str:
    if if_so == if_not:
        return if_so
    return f"if({question}, {if_so}, {if_not})"


class Tracer:
    def __init__(
        self, function: Callable[[Any], Any], signature: Mapping[str, Written], known: Mapping[str, Any]
    ) -> None:
        self._function, self._signature, self._known = function, signature, known

    def constant(self) -> tuple[Any, ...]:
        """Returns the function's result alone in a tuple, or () if that depends on the launch."""
        path = _Path([])
        result = self._call(path)
        return () if path.questions or isinstance(result, _Opaque) else (result,)

    def grid(self) -> list[str]:
        def rules_of(axes: Any) -> list[str]:
            if not isinstance(axes, tuple | list) or not 1 <= len(axes) <= 3:
                raise UntraceableError("gives no tuple of one to three numbers")
            return [*map(_text_of, axes), "1", "1"][:3]

        rules = self._explore(rules_of)
        while len(rules) > 1 and rules[-1] == "1":
            rules.pop()
        return rules

    def condition_for(self, wanted: Any) -> str:
        """Returns the rule that holds for just those launches for which the function gives `wanted`."""

        def rules_of(result: Any) -> list[str]:
            if isinstance(result, _Number) and result.is_condition and wanted is True:
                return [result.text]
            return [_text_of(result == wanted)]

        return self._explore(rules_of)[0]

    def condition_for_argument(self, name: str) -> str:
        return f"{name} == ({self._explore(lambda result: [_text_of(result)])[0]})"

    def _call(self, path: _Path) -> Any:
        stand_ins = {name: _stand_in(name, written, path) for name, written in self._signature.items()}
        try:
            return self._function({**stand_ins, **self._known})
        except (TypeError, AttributeError) as error:
            raise UntraceableError(f"does what no rule can say ({error})") from error
        except KeyError as error:
            raise UntraceableError(f"asks for {error}, which the kernel does not have") from error

    def _explore(self, rules_of: Callable[[Any], list[str]]) -> list[str]:
        _refuse_captured_values(self._function, set())
        calls = iter(range(_MOST_CALLS))

        def follow(answers: list[bool]) -> list[str]:
            if next(calls, None) is None:
                raise UntraceableError("makes too many choices")
            path = _Path(answers)
            result = self._call(path)
            if len(path.questions) == len(answers):
                return rules_of(result)
            ways = zip(follow([*answers, True]), follow([*answers, False]), strict=True)
            return [_choose(path.questions[len(answers)], *pair) for pair in ways]

        return follow([])


def with_constants(rule: str | int, constants: Mapping[str, Any]) -> str | int:
    """Replaces the name of each integer constant by its value, since the compiled kernel has none."""

    def value_of(found: re.Match[str]) -> str:
        value = constants.get(found[0])
        return _text_of(value, True) if value is not None and hasattr(value, "__index__") else found[0]

    return re.sub(r"(?<![\w.])\w+\b(?!\s*[(.])", value_of, rule) if isinstance(rule, str) else rule
