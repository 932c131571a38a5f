"""What /proc says of the processes that a test started."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def all_pids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def children_of(parent: int) -> dict[int, float]:
    """Maps each child, zombies included, to the CPU seconds that it has used."""
    children = {}
    for pid in all_pids():
        with contextlib.suppress(OSError):  # It may be gone by now.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            parent_pid, user_ticks, system_ticks = (int(fields[i]) for i in (1, 11, 12))
            if parent_pid == parent:
                children[pid] = (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")
    return children


def running_from(directory: Path) -> list[int]:
    """The processes whose program is, or was, a file under `directory`."""
    found = []
    for pid in all_pids():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/exe").readlink().is_relative_to(directory):
                found.append(pid)
    return found
