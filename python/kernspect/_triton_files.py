"""Writes an exported kernel's two files, and never loses what was there.

The files of that name may hold another variant of the kernel, and the sidecar may have been edited. To
tell, each export leaves short checksums in the sidecar, under "triton_export": one for each part of what
was compiled, and one for each value that a later export might change. Exporting again then goes like this:

- If a part of the variant differs, nothing is written.
- If this export gives a value as the last one did, the file keeps its own, edited or not.
- If it gives another, the file takes that, unless the value was edited too. Then nothing is written.

Checksums are kept instead of the values, so that replacing text throughout the file cannot hide an edit.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import WouldOverwriteError

Document = dict[str, Any]

_RECORD = "triton_export"
_COMPILED_KEYS = ("block", "shared_memory_dynamic", "blocks_per_program", "cooperative_launch")
_PARAMETER_KEYS = ("shape_rule", "stride_rule", "semantic", "scratch_bytes", "tensor_map")
_TYPE_KEYS = ("name", "type", "element_type", "alignment", "multiple_of")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def _changeable(sidecar: Document) -> Iterator[tuple[str, Document, str]]:
    """Yields each value that may differ between two exports of one variant, as its label, object and key."""
    for key in (*_COMPILED_KEYS, "grid", "launch_conditions"):
        yield key, sidecar, key
    for position, parameter in enumerate(sidecar["parameters"]):
        for key in _PARAMETER_KEYS:
            yield f"parameters[{parameter.get('index', position)}].{key}", parameter, key


def _make_record(sidecar: Document, variant: Mapping[str, Any]) -> dict[str, str]:
    values = {label: owner[key] for label, owner, key in _changeable(sidecar) if owner.get(key) is not None}
    return {label: _checksum(value) for label, value in {**variant, **values}.items()}


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content), errors="replace")


def _sidecar_path(ptx: Path) -> Path:
    """Returns NAME.json, or NAME.kernspect.json if that exists or someone else has NAME.json."""
    shared, own = ptx.with_suffix(".json"), ptx.with_suffix(".kernspect.json")
    is_taken = shared.exists() and not re.search(
        r'"triton_constants"|"document"\s*:\s*"sidecar"', _read_text(shared)
    )
    return own if own.exists() or is_taken else shared


def _refuse(path: Path, problem: str) -> WouldOverwriteError:
    return WouldOverwriteError(
        f"{path} {problem}; give this export another name=, or pass overwrite=True to replace it"
    )


def _parse(path: Path, text: str) -> Document:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise _refuse(path, f"cannot be updated, since it is not JSON ({error})") from None
    parameters = document.get("parameters") if isinstance(document, dict) else None
    if not isinstance(parameters, list) or not all(isinstance(each, dict) for each in parameters):
        raise _refuse(path, "is no sidecar that export has written")
    return dict(document)


def _differences(old: Document, new: Document, variant: Mapping[str, Any]) -> list[str]:
    if _RECORD in old:
        return [part for part in variant if old[_RECORD].get(part) != new[_RECORD][part]]

    # Without the checksums, what the sidecar itself says of the variant is all that can be compared.
    def shown(sidecar: Document) -> Document:
        types = [[each.get(key) for key in _TYPE_KEYS] for each in sidecar["parameters"]]
        return {
            "signature": types,
            "constants": sidecar.get("triton_constants"),
            "options": sidecar.get("block"),
        }

    return [part for part, value in shown(new).items() if shown(old)[part] != value]


def _merge(path: Path, old: Document, new: Document) -> bool:
    """Updates `old`, and returns whether a value has changed."""
    wanted = {label: owner.get(key) for label, owner, key in _changeable(new)}
    has_changed = False
    for label, owner, key in _changeable(old):
        value = wanted.get(label)
        last = old.get(_RECORD, {}).get(label, _checksum(None))
        if _RECORD not in old and key in (*_COMPILED_KEYS, "scratch_bytes"):
            last = _checksum(owner.get(key))
        if last == _checksum(value) or owner.get(key) == value:
            continue
        if last != _checksum(owner.get(key)):
            raise _refuse(
                path,
                f"has {json.dumps(owner.get(key))} for {label}, "
                f"which this export would change to {json.dumps(value)}",
            )
        owner[key] = value
        has_changed = True
    return has_changed


def _updated_sidecar(path: Path, new: Document, variant: Mapping[str, Any]) -> Document | None:
    """Returns the sidecar at `path` with the new values, or None if the file is to stay as it is."""
    text = _read_text(path)
    without_comments = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text)
    old = _parse(path, without_comments)
    if differences := _differences(old, new, variant):
        raise _refuse(path, f"describes another variant, which differs in its {' and '.join(differences)}")
    has_changed = _merge(path, old, new)
    if without_comments != text and has_changed:
        raise _refuse(path, "needs new values, and writing them would lose its comments")
    if without_comments != text or (not has_changed and old.get(_RECORD) == new[_RECORD]):
        return None
    return {**old, _RECORD: new[_RECORD]}


def _target_of(ptx: str) -> list[str]:
    return re.findall(r"^\.target\s+(\w+)", ptx, re.MULTILINE)


def _write(path: Path, text: str) -> None:
    """Replaces a file in one step, so that a program which is watching it never sees half of it."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def write_export(
    path: Path, ptx: str, sidecar: Document, variant: Mapping[str, Any], overwrite: bool
) -> None:
    """Writes the PTX and its sidecar.

    `variant` is what was compiled, apart from the kernel's source, which is expected to change.
    """
    sidecar_path = _sidecar_path(path)
    fresh = {**sidecar, _RECORD: _make_record(sidecar, variant)}
    document = (
        fresh if overwrite or not sidecar_path.exists() else _updated_sidecar(sidecar_path, fresh, variant)
    )
    if not overwrite and path.exists() and (old_ptx := _read_text(path)) != ptx:
        if not sidecar_path.exists():
            raise _refuse(path, "holds other code, and has no sidecar from export")
        if _target_of(old_ptx) != _target_of(ptx):
            raise _refuse(path, "holds another variant, which differs in its arch")
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, ptx)
    if document is not None:
        _write(sidecar_path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
