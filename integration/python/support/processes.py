"""What /proc says of the processes that a test started."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path


def all_pids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def _stat_of(pid: int) -> list[bytes]:
    """The fields after the program's name."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def cpu_seconds(pid: int) -> float:
    user_ticks, system_ticks = map(int, _stat_of(pid)[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def status_of(pid: int) -> dict[str, int]:
    """Such as Threads, and VmRSS in KiB."""
    text = Path(f"/proc/{pid}/status").read_text()
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+):\s+(\d+)\b", text)}


def children_of(parent: int) -> dict[int, float]:
    """Maps each child, zombies included, to the CPU seconds that it has used."""
    children = {}
    for pid in all_pids():
        with contextlib.suppress(OSError):  # It may be gone by now.
            if int(_stat_of(pid)[1]) == parent:
                children[pid] = cpu_seconds(pid)
    return children


def running_from(directory: Path) -> list[int]:
    """The processes whose program is, or was, a file under `directory`."""
    found = []
    for pid in all_pids():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/exe").readlink().is_relative_to(directory):
                found.append(pid)
    return found
