"""What is known of a kernel, as plain data."""

import json
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel. A fact that is unknown is None."""

    index: int
    """Its position, counted from 0."""
    name: str | None
    """Its name."""
    offset: int | None
    """Where it lies in the packed arguments, in bytes."""
    size: int
    """Its size in bytes."""
    is_pointer: bool | None
    """Whether it is a pointer."""
    type: str | None
    """The type of a scalar, such as "f32"."""
    element_type: str | None
    """The type that a pointer points to."""
    direction: str | None
    """What the kernel does with the memory behind a pointer, such as "in", "out" or "inout"."""
    alignment: int | None
    """The alignment in bytes that a pointer's buffer needs."""
    hidden: bool
    """Whether the launch supplies it, so that the caller passes no argument for it."""

    def __str__(self) -> str:
        kind = f"{self.element_type or 'void'}*" if self.is_pointer else self.type or f"b{8 * self.size}"
        return " ".join(filter(None, [self.direction, kind, self.name or f"param_{self.index}"]))


@dataclass(frozen=True)
class Signature:
    """All that is known of one build of one kernel. `str` gives it as one line."""

    name: str
    """The kernel's symbol."""
    kind: str
    """The kind of its image, such as "ptx" or "cubin"."""
    target: str
    """The architecture of its image, such as "sm_80"."""
    parameters: tuple[Parameter, ...]
    """Its parameters in order, the hidden ones too."""
    facts: dict[str, Any] = field(compare=False)
    """Everything, as one entry of the `kernels` in `kernspect inspect --json`."""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(str(each) for each in self.parameters if not each.hidden)})"

    def __repr__(self) -> str:
        return f"<kernspect.Signature {self}, {self.target} {self.kind}>"


def parse_signature(text: str) -> Signature:
    facts = json.loads(text)
    parameters = [Parameter(*(each[key.name] for key in fields(Parameter))) for each in facts["parameters"]]
    return Signature(facts["name"], facts["kind"], facts["target"], tuple(parameters), facts)
