"""Runs integration/cpp/files/convert_files.cc."""

import os
import subprocess

import pytest


@pytest.fixture
def convert(programs):
    """convert(INPUT, OUTPUT, *FLAGS) checks that the job succeeds.

    With `fails`, it checks that the job fails, and gives all that it printed.
    """

    def run(source, target, *flags, env=None, fails=False):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
        }
        result = subprocess.run(
            [programs / "convert_files", f"--input={source}", f"--output={target}", *flags],
            env=inherited | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == int(fails), result.stdout
        return result.stdout

    return run
