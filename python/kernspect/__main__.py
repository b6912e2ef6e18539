"""The `kernspect` command, which lies within the package."""

import os
import sys
from pathlib import Path
from typing import NoReturn

COMMAND = Path(__file__).parent / "bin" / "kernspect"


def main() -> NoReturn:
    os.execv(COMMAND, ["kernspect", *sys.argv[1:]])


if __name__ == "__main__":
    main()
