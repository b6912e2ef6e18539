"""The fenced blocks of the manual, and a shell in which to type their commands."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from support import ROOT

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
_STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def blocks(page: Path, *languages: str) -> list[str]:
    return [text for language, text in _BLOCK.findall(page.read_text()) if language in languages]


class Step(NamedTuple):
    """A command of a `console` block with its output, or a whole `sh` block, whose `shown` is None."""

    command: str
    shown: str | None = None
    span: tuple[int, int] = (0, 0)  # Where `shown` is in the page.


def steps(page: Path) -> Iterator[Step]:
    text = page.read_text()
    for block in _BLOCK.finditer(text):
        if block[1] == "sh":
            yield Step(block[2])
        if block[1] == "console":
            yield from (Step(each[1], each[2], each.span(2)) for each in _STEP.finditer(text, *block.span(2)))


def is_shown(printed: str, shown: str) -> bool:
    """Durations may differ, and `...` stands for anything."""
    printed, shown = (
        re.sub(r" +\d+\.\d+( sec| ms|s)\b| +$", "", each.strip(), flags=re.M) for each in (printed, shown)
    )
    pieces = re.split(r"(?<!\.)\.{3}(?!\.)", shown)  # A longer row of dots, as ctest prints, is plain text.
    return re.fullmatch(".*".join(map(re.escape, pieces)), printed, re.S) is not None


class Shell:
    """One Bash, so that a command sees the folder, the variables and the jobs of those before it."""

    def __init__(self, folder: Path, log: Path, settings: dict[str, str]) -> None:
        self._folder = folder
        self._log = log.open("w+", errors="replace")
        self._bash = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=settings,
            text=True,
            start_new_session=True,
        )

    def run(self, command: str) -> int:
        # The subshell in front restores `$?`, which reporting the last status has overwritten.
        logged = f'{{ {command}\n}} < /dev/null >> "{self._log.name}" 2>&1'
        print(f"(exit ${{last:-0}}); {logged}; last=$?; echo $last", file=self._bash.stdin, flush=True)
        return int(self._bash.stdout.readline())

    def read(self) -> str:
        """Gives both output streams since the last call, as if the checkout were /src/kernspect."""
        return self._log.read().replace(str(self._folder), "/src/kernspect")

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
        self._log.close()
