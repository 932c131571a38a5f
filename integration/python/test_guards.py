"""Beam cannot download anything, in a test or in a program that a test starts."""

import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

URL = Path(__file__).as_uri()
REFUSAL = "the tests must not download anything"


def test_a_test_cannot_open_a_url():
    with pytest.raises(RuntimeError, match=REFUSAL):
        urllib.request.urlopen(URL)


def test_a_python_program_cannot_open_a_url():
    command = [sys.executable, "-c", f"import urllib.request; urllib.request.urlopen({URL!r})"]

    result = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert REFUSAL in result.stderr
