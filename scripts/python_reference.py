"""Writes the reference of the Python package into a folder. scripts/build-docs.sh runs it."""

import importlib
import sys
from pathlib import Path
from unittest.mock import MagicMock

SUBMODULES = ["kernspect.triton", "kernspect.bindings", "kernspect.pytest_plugin"]
# Users get objects of these classes from other calls, and never construct them.
NOT_CONSTRUCTED = ["Binary", "Buffer", "Event", "Kernel"]


def main() -> None:
    # Describing the package calls nothing in its extension module, so that need not be built.
    sys.modules["kernspect._native"] = MagicMock()
    package = importlib.import_module("kernspect")
    for name in NOT_CONSTRUCTED:
        getattr(package, name).__init__.__doc__ = "@private"
    links = ", ".join(f"`{name}`" for name in SUBMODULES)
    package.__doc__ = f"{package.__doc__}\n\nThese modules have pages of their own: {links}."

    pdoc = importlib.import_module("pdoc")
    pdoc.render.configure(docformat="markdown", show_source=False)
    pdoc.pdoc("kernspect", *SUBMODULES, output_directory=Path(sys.argv[1]))


if __name__ == "__main__":
    main()
