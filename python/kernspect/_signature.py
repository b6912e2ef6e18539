"""What is known of a kernel, as plain data."""

import json
from dataclasses import dataclass, field, fields
from typing import Any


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


def parse_signature(text: str) -> Signature:
    facts = json.loads(text)
    parameters = [Parameter(*(each[key.name] for key in fields(Parameter))) for each in facts["parameters"]]
    return Signature(facts["name"], facts["kind"], facts["target"], tuple(parameters), facts)
