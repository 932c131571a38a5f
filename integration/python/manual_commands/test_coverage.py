"""No shell block of the manual is without a test."""

import importlib
from pathlib import Path

from manual_commands.blocks import FOLLOWED, commands_of
from support.manual import snippets


def test_every_block_is_followed():
    for file in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"{__package__}.{file.stem}")

    with_commands = [block for block in snippets("sh") if commands_of(block)]
    assert [str(block) for block in with_commands if block not in FOLLOWED] == []
