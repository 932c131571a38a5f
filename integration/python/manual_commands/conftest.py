import os

import pytest

from manual_commands.blocks import commands_of
from support.compiler import ROOT
from support.terminal import Terminal


@pytest.fixture
def terminal(block, tmp_path):
    """Has the block's commands, in a folder that looks like a built checkout."""
    for name in ["LICENSE", "build", "integration", "scripts", "sdk-cpp"]:
        (tmp_path / name).symlink_to(ROOT / name)
    commands = [each.replace("/tmp/", f"{tmp_path}/tmp/") for each in commands_of(block)]
    terminal = Terminal(commands, tmp_path)
    yield terminal
    terminal.stop_servers()
    assert terminal.commands == [], "these commands were not run"


@pytest.fixture
def on_path(terminal, script, tmp_path):
    """Gives the terminal a program that is a shell script: on_path("go", body)."""
    terminal.variables["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    (tmp_path / "bin").mkdir()
    return lambda name, body: script(body, f"bin/{name}")
