"""Copies of the checkout, for tests that build it in another way."""

import shutil
import subprocess
from pathlib import Path

from support.compiler import ROOT

BUILD_TIMEOUT_S = 3600  # With nothing in ccache.


def copy_checkout(directory: Path) -> None:
    """With the changes that are not committed yet, and with nothing built."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
