"""What holds for all of the manual's shell blocks, also those that only --full runs."""

import functools
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from manual_commands.blocks import FOLLOWED, commands_of
from support.compiler import ROOT
from support.manual import snippets
from support.terminal import TIMEOUT_S, split_commands


def test_every_block_is_followed():
    for file in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"{__package__}.{file.stem}")

    with_commands = [block for block in snippets("sh") if commands_of(block)]
    assert [str(block) for block in with_commands if block not in FOLLOWED] == []


@functools.cache
def help_of(program, *subcommand):
    interpreter = [sys.executable] if program.endswith(".py") else []
    command = [*interpreter, ROOT / program, *subcommand, "--help"]
    return subprocess.check_output(command, text=True, timeout=TIMEOUT_S).replace("_", "-")


# The fuzzers are built only on request.
OWN_FILE = re.compile(r"(build/bin|scripts|integration|sdk-cpp|\.ci)/(?!\w+_fuzzer)")
HAS_HELP = re.compile(r"build/bin/\w+|integration/bench/(?!chart)\w+\.py")


@pytest.mark.parametrize("block", snippets("sh"), ids=str)
def test_commands_name_programs_and_flags_that_exist(block):
    subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
    for command in split_commands(block.code):
        words = shlex.split(command.replace("./run.py", "integration/bench/run.py"))
        for index, word in enumerate(words):
            if not OWN_FILE.match(word):
                continue
            assert (ROOT / word).exists()
            if HAS_HELP.fullmatch(word):
                subcommand = words[index + 1 : index + 2] if word.endswith("/joist") else []
                known = set(re.findall(r"--[\w-]+", help_of(word, *subcommand)))
                given = [each for each in words[index:] if each.startswith("--")]
                assert {flag.partition("=")[0].replace("_", "-") for flag in given} <= known
