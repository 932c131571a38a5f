"""The Nexmark queries give what plain loops compute. The driver fails at any that does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER = Path(__file__).resolve().parents[1] / "bench" / "nexmark.py"


def checked_queries(programs, *flags):
    command = [sys.executable, DRIVER, "--cores=2", *flags]
    environment = {**os.environ, "JOIST_BIN": str(programs)}
    printed = subprocess.check_output(command, env=environment, text=True, timeout=900)
    rows = [line.removeprefix("| ") for line in printed.splitlines()]
    return [int(row.split(",")[0]) for row in rows if row[:1].isdigit()]


def test_each_query_is_right_in_batch_and_in_streaming(programs):
    # Enough events for each query to span several windows.
    assert checked_queries(programs, "--tables=queries", "--events=260123") == list(range(13))


@pytest.mark.full
def test_flink_gives_the_same_results(programs):
    flags = ["--tables=flink", "--events=1000123", "--seed=2"]

    assert checked_queries(programs, *flags) == [3, 5, 7, 8, 11]
