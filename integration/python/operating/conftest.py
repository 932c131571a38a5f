"""Jobs that the tests of this folder share."""

import subprocess

import pytest

from support.client import pipeline_in


@pytest.fixture
def endless(script):
    """A pipeline whose worker says "waiting" and never connects, so that it runs for minutes."""
    return pipeline_in(script("echo waiting; exec sleep 600", name="endless.sh"))


@pytest.fixture
def saved_wordcount(programs, tmp_path):
    """A saved C++ pipeline that counts the words of input.txt into output/counts-*, in tmp_path."""
    (tmp_path / "input.txt").write_text("to be or not to be\n")
    file = tmp_path / "count.pb"
    flags = ["--input", tmp_path / "input.txt", "--output", tmp_path / "output" / "counts"]
    subprocess.run([programs / "wordcount", *flags, "--dump_pipeline", file], check=True)
    return file
