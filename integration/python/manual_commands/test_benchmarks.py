"""The benchmarks' commands, at a small size. Each driver fails if an output is wrong."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from manual_commands.blocks import block_with, follows
from support.compiler import ROOT
from support.jobs import job_states

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]

SMALL = ["--scale=0.002", "--repeat=1"]
FEW_EVENTS = "--events=260123"


@pytest.fixture(autouse=True)
def patience(terminal):
    terminal.timeout_s = 900


def count_right_runs(printed):
    return len(re.findall(r"(?m)  ok$", printed))


def count_tables(printed):
    return printed.count("###")


@follows(block_with("performance.md", "chart.py"))
def test_the_comparison_with_the_floor_is_drawn(terminal, tmp_path):
    (tmp_path / "docs").mkdir()

    assert [count_right_runs(terminal.run(*SMALL)) for _ in range(2)] == [8, 8]
    terminal.run()

    texts = list(ElementTree.parse(tmp_path / "docs" / "performance.svg").getroot().itertext())
    for label in ["Joist, embedded", "Joist, worker processes"]:
        assert sum(text.endswith(label) for text in texts) == 4


@follows(block_with("performance.md", "joist-flink"))
def test_the_engines_agree_with_the_floor(terminal):
    assert count_right_runs(terminal.run(*SMALL)) == 4 * 6


@follows(block_with("integration/bench/README.md", "./run.py"))
def test_each_peer_agrees_with_the_floor(terminal, start_server, tmp_path):
    server = start_server()
    (tmp_path / "run.py").symlink_to(ROOT / "integration" / "bench" / "run.py")
    terminal.fill_in("127.0.0.1:8099", server.endpoint)

    printed = terminal.run_the_rest("--scale=0.0002")

    assert [count_right_runs(each) for each in printed] == [8] * 5
    assert list(job_states(server.endpoint).values()) == ["DONE"] * 4


@follows(block_with("performance.md", "overhead.py"))
def test_overhead(terminal):
    assert count_tables(terminal.run(*SMALL)) == 3


@follows(block_with("performance.md", "batch.py"))
def test_batch(terminal):
    assert [count_tables(each) for each in terminal.run_the_rest(*SMALL)] == [3, 1]


@follows(block_with("performance.md", "streaming.py"))
def test_streaming(terminal):
    assert [count_tables(each) for each in terminal.run_the_rest("--scale=0.005")] == [4, 1]


@follows(block_with("performance.md", "durability.py"))
def test_durability(terminal):
    assert [count_tables(each) for each in terminal.run_the_rest("--scale=0.02")] == [2, 1]


@follows(block_with("performance.md", "python_sdk.py"))
def test_beam_python(terminal):
    printed = terminal.run_the_rest("--size=0.02", "--timeout=170")

    assert [count_tables(each) for each in printed] == [1, 1, 1]
    assert not re.search(r"\binf\b", "".join(printed)), "a run was not waited for"


@follows(block_with("performance.md", "nexmark.py"))
def test_nexmark(terminal):
    assert count_tables(terminal.run(FEW_EVENTS)) == 2


@follows(block_with("integration/bench/nexmark/README.md", "nexmark.py"))
def test_parts_of_nexmark(terminal, programs, tmp_path):
    assert [count_tables(terminal.run(FEW_EVENTS)) for _ in range(2)] == [2, 1]

    streamed = json.loads(terminal.run())
    loops = [programs / "nexmark", "--query=5", "--events=1000000", "--naive"]
    loops.append(f"--log_dir={tmp_path}")
    expected = json.loads(subprocess.check_output(loops, timeout=terminal.timeout_s))
    assert streamed["checksum"] == expected["checksum"]
    assert streamed["results"] == expected["results"] > 0
