"""Finds processes among those that a test started."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from support.processes import children_of


def descendants_of(ancestor: int) -> set[int]:
    children = set(children_of(ancestor))
    return children.union(*map(descendants_of, children))


def with_argument(word: str, among: Iterable[int]) -> list[int]:
    """Those of the processes that have `word` on their command line."""
    found = []
    for pid in among:
        with contextlib.suppress(OSError):  # It may be gone by now.
            if word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                found.append(pid)
    return sorted(found)
