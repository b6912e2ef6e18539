"""Makes Triton's PTX fit to ship."""

import re
from pathlib import PurePath

_FILE = re.compile(r'^(\s*\.file\s+\d+\s+")([^"]*)', re.MULTILINE)
_ASSERT_FILE = re.compile(r"(\bassertFile_\w+\[\d+\] = \{)([\d, ]*)")
_DEBUG_SECTION = re.compile(r"^\s*\.section\s+\.debug_\w+\s*\{[^}]*\}", re.MULTILINE)
_FUNCTION_NAME = re.compile(r"\bfunction_name ([$\w]+)")


def rename(ptx: str, old: str, new: str) -> str:
    """Renames only the kernel and its parameters, since an instruction may have the same name."""
    word = re.escape(old)
    return re.sub(rf"(?<=\.entry ){word}\b|\b{word}(?=_param_\d)", new, ptx)


def _short_assert_file(found: re.Match[str]) -> str:
    name = bytes(map(int, found[2].split(","))).rpartition(b"/")[2]
    return found[1] + ", ".join(map(str, name))


def without_paths(ptx: str) -> str:
    """Leaves each source file only its name, which with the lines is enough for a finding.

    The folders are in three places: in `.file`, in the text that a failed assertion prints, and as bytes in
    the sections for debuggers. Those go, but for the names of inlined functions, which `.loc` needs.
    """
    strings = ""
    for label in dict.fromkeys(_FUNCTION_NAME.findall(ptx)):
        if definition := re.search(rf"^{re.escape(label)}:\n(?:\.b8 .*\n)*", ptx, re.MULTILINE):
            strings += re.sub(r"[ \t]*//.*", "", definition[0])
    ptx = _FILE.sub(lambda found: found[1] + PurePath(found[2]).name, ptx)
    ptx = _ASSERT_FILE.sub(_short_assert_file, ptx)
    ptx = _DEBUG_SECTION.sub("", ptx).rstrip() + "\n"
    return ptx + (f"\t.section\t.debug_str\n\t{{\n{strings}\t}}\n" if strings else "")
