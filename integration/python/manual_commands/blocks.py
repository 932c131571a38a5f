"""Which test runs which of the manual's shell blocks."""

import pytest

from support.manual import Snippet, snippets
from support.terminal import split_commands

# These run the suite or the linters, so the suite does not run them.
ENTRY_POINTS = {
    "scripts/test",
    "scripts/test --full",
    "scripts/sanitize KIND",
    "scripts/lint",
    ".ci/run",
}

FOLLOWED: set[Snippet] = set()


def commands_of(block: Snippet) -> list[str]:
    return [command for command in split_commands(block.code) if command not in ENTRY_POINTS]


def block_with(page: str, text: str) -> Snippet:
    found = [block for block in snippets("sh", page) if text in block.code]
    assert len(found) == 1, f"{len(found)} shell blocks of {page} contain {text!r}"
    return found[0]


def follows(*blocks: Snippet) -> pytest.MarkDecorator:
    """Runs the test once for each block. It must run all of the block's commands, in `terminal`."""
    FOLLOWED.update(blocks)
    return pytest.mark.parametrize("block", blocks, ids=str)
