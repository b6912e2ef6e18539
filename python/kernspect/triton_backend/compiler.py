"""Triton wants a compiler from every backend. This one is never chosen."""

from typing import Any, NoReturn

from triton.backends.compiler import BaseBackend


class NoCompiler(BaseBackend):  # type: ignore[misc]
    @staticmethod
    def supports_target(target: Any) -> bool:
        return False

    def _refuse(self, *_: Any) -> NoReturn:
        raise NotImplementedError("kernspect compiles through Triton's backend for NVIDIA's GPUs")

    hash = parse_options = add_stages = load_dialects = get_module_map = _refuse
