"""The C++ examples in each --mode, and a pipeline that retracts on a runner that cannot."""

import random
import subprocess
from collections import Counter, defaultdict

import pytest

from support.other_runners import python_job_server

MINUTE = 60_000
GAP = 30 * MINUTE
MODES = ["batch", "micro-batch", "streaming"]


@pytest.fixture(scope="module")
def events():
    """Rows of (user, item, time, amount), in no order."""
    draw = random.Random(1)
    return [(draw.randrange(40), 0, draw.randrange(3000 * MINUTE), 1) for _ in range(4000)]


@pytest.fixture
def run(programs, tmp_path, events):
    """Runs an example on the events, in many files. Gives the process and its output's rows."""
    for part in range(40):
        lines = (",".join(map(str, row)) + "\n" for row in events[part::40])
        (tmp_path / f"input-{part}").write_text("".join(lines))

    def run_example(name, *flags):
        files = ["--input", tmp_path / "input-*", "--output", tmp_path / "out"]
        command = [programs / name, *files, *flags]
        finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
        lines = (line for path in tmp_path.glob("out*") for line in path.read_text().split())
        return finished, [line.split(",") for line in lines]

    return run_example


def sessions_of(events):
    """The (user, times) of each session."""
    by_user = defaultdict(list)
    for user, _, time, _ in sorted(events):
        runs = by_user[user]
        if not runs or time - runs[-1][-1] >= GAP:
            runs.append([])
        runs[-1].append(time)
    return [(user, times) for user, runs in by_user.items() for times in runs]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_writes_the_same_sessions(mode, run, events):
    finished, rows = run("sessions", "--mode", mode)

    assert finished.returncode == 0, finished.stderr
    assert sorted([int(field) for field in row] for row in rows) == sorted(
        [user, times[0], times[-1] + GAP, len(times), len(times)]
        for user, times in sessions_of(events)
    )


@pytest.mark.parametrize("mode", MODES)
def test_the_changes_of_every_mode_add_up_to_the_same_table(mode, run, events):
    finished, rows = run("session_lengths", "--mode", mode, "--parallelism", "1")

    assert finished.returncode == 0, finished.stderr
    changes = {"+": Counter(), "-": Counter()}
    for sign, minutes, sessions in rows:
        changes[sign][int(minutes), int(sessions)] += 1
    table = Counter((times[-1] - times[0]) // MINUTE for _, times in sessions_of(events))
    assert changes["+"] == changes["-"] + Counter(table.items())
    if mode != "micro-batch":  # There it depends on how much a turn reads.
        assert bool(changes["-"]) == (mode == "streaming")


@pytest.mark.parametrize(
    ("example", "mode", "fix"),
    [("hot_items", "batch", "Pass --mode streaming"), ("sessions", "stream", "micro-batch")],
)
def test_a_mode_that_cannot_work_is_refused_with_the_fix(example, mode, fix, run):
    finished, rows = run(example, "--mode", mode)

    assert finished.returncode == 1
    assert fix in finished.stderr
    assert rows == []


def test_another_runner_refuses_retractions(run, tmp_path):
    with python_job_server(tmp_path) as endpoint:
        flags = ["--job_endpoint", endpoint, "--environment_type", "LOOPBACK"]
        finished, rows = run("session_lengths", *flags)

    assert finished.returncode == 1
    assert "joist:requirement:retractions:v1" in finished.stderr
    assert rows == []
