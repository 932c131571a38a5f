"""A minimal Debian 12 that systemd boots in a container with no network. It needs root."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from support.compiler import ROOT
from support.processes import children_of
from support.waiting import TIMEOUT_S, wait_until

AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]


def debian_archive() -> Path:
    archive = ROOT / "build" / "debian.tar"
    assert archive.exists(), f"{archive} is missing: run scripts/setup full"
    return archive


@contextlib.contextmanager
def owned_by_root(directory: Path) -> Iterator[Path]:
    """Makes a directory, and removes it afterwards, which pytest might not be able to."""
    subprocess.run([*AS_ROOT, "mkdir", directory], check=True)
    try:
        yield directory
    finally:
        subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", directory], check=True)


@contextlib.contextmanager
def booted_debian(directory: Path, shared: Path) -> Iterator[list[str]]:
    """Gives the prefix that runs a command in it. It can read `shared`, as /mnt."""
    log = directory / "console.log"
    with owned_by_root(directory / "debian") as root, log.open("wb") as console:
        subprocess.run([*AS_ROOT, "tar", "xf", debian_archive(), "-C", root], check=True)
        command = [*AS_ROOT, "systemd-nspawn", "--boot", f"--directory={root}", "--register=no"]
        command += ["--private-network", "--link-journal=no", f"--bind-ro={shared}:/mnt"]
        if not Path("/run/systemd/system").exists():
            command.append("--keep-unit")  # There is nothing to make a unit for it.
        container = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=console, stderr=console
        )
        try:
            wait_until(lambda: _has_booted(container, log), f"the boot in {log}")
            enter = ["nsenter", f"--target={_init_under(container.pid)}", "--all"]
            yield [*AS_ROOT, *enter, "env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin"]
        finally:
            if container.poll() is None:  # Its other processes end with the first.
                kill = ["sh", "-c", f"kill -KILL {_init_under(container.pid)}"]
                subprocess.run([*AS_ROOT, *kill], check=True)
            container.wait(TIMEOUT_S)


def _has_booted(container: subprocess.Popen[bytes], log: Path) -> bool:
    console = log.read_text(errors="replace")
    assert container.poll() is None, console
    return "Multi-User System" in console


def _init_under(pid: int) -> int:
    while Path(f"/proc/{pid}/comm").read_text() != "systemd\n":
        (pid,) = children_of(pid)
    return pid
