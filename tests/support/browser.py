"""Opens our pages in a real browser."""

import subprocess

from support import tool


def rendered(page):
    """Gives the document as Chromium has it once the page's scripts have run."""
    browser = [tool("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={page.parent}/browser"]
    quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [*browser, *quiet, "--window-size=1000,700", "--dump-dom", page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
