"""The streaming C++ examples and benchmarks, each against a computation of its own in Python."""

import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest

DRIVER = Path(__file__).resolve().parents[1] / "bench" / "streaming.py"
MINUTE = 60_000
HOUR = 60 * MINUTE

SETTINGS = [
    ["--parallelism", "2"],
    ["--optimizer", "off", "--environment_type", "PROCESS"],
    ["--engine", "direct", "--direct_seed", "7"],
]
on_each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=" ".join)


@pytest.fixture
def run(programs, tmp_path):
    """Runs an example on some rows. Its output goes to the prefix `out`."""

    def run_example(name, rows, *flags):
        (tmp_path / "input").write_text("".join(f"{','.join(map(str, row))}\n" for row in rows))
        files = ["--input", tmp_path / "input", "--output", tmp_path / "out"]
        command = [programs / name, *files, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run_example


def read_rows(directory, prefix):
    lines = (line for path in directory.glob(f"{prefix}*") for line in path.read_text().split())
    return sorted(tuple(int(f) if f.isdigit() else f for f in line.split(",")) for line in lines)


def test_hot_items_emits_its_first_window_from_under_a_twentieth_of_its_input(run, tmp_path):
    """The rest cannot be parsed, so the job fails there, and what it wrote owes nothing to it."""
    good = [(i, i % 2 * i, 2 * i, 1) for i in range(12_000)]
    bad = [("unreadable" * 10,)] * 50_000

    finished = run("hot_items", good + bad, "--parallelism", "1")

    assert "too few fields" in finished.stderr
    text = (tmp_path / "input").read_text()
    assert text.index("unreadable") < len(text) / 20
    assert read_rows(tmp_path, "out")[0] == (10_000, 0, 2500)


def game(draw):
    """Six hours of (player, team, time, points), in order but for less than a minute."""
    return [
        (draw.randrange(100), f"team{draw.randrange(4)}", now - draw.randrange(MINUTE), 1 + now % 9)
        for now in range(MINUTE, 6 * HOUR, 1001)
    ]


def scores(events):
    totals = Counter()
    for _, team, time, points in events:
        totals[time - time % HOUR, team] += points
    return totals


def read_boards(directory):
    """The (timing, score) of each pane, in order, for each hour and team."""
    boards = defaultdict(list)
    for hour, team, pane, timing, score in read_rows(directory, "out"):
        assert pane == len(boards[hour, team])
        boards[hour, team].append((timing, score))
    return boards


@on_each_setting
def test_the_leader_board_ends_with_each_total(run, tmp_path, settings):
    events = game(random.Random(1))

    finished = run("leader_board", events, *settings)

    assert finished.returncode == 0, finished.stderr
    boards = read_boards(tmp_path)
    assert {key: panes[-1] for key, panes in boards.items()} == {
        key: ("on_time", total) for key, total in scores(events).items()
    }


def test_the_leader_board_runs_ahead_corrects_itself_and_drops_what_is_too_late(run, tmp_path):
    events = game(random.Random(2))
    late, too_late = (0, "team1", 5, 1_000_000), (0, "team2", 5, 2_000_000)
    third = len(events) // 3
    arrivals = [*events[:third], late, *events[third:], too_late]

    finished = run("leader_board", arrivals, "--parallelism", "1")

    assert finished.returncode == 0, finished.stderr
    boards, totals = read_boards(tmp_path), scores(events)
    assert boards[0, "team1"].pop() == ("late", totals[0, "team1"] + 1_000_000)
    assert boards.keys() == totals.keys()
    for key, (*early, on_time) in boards.items():
        assert on_time == ("on_time", totals[key])
        assert {timing for timing, _ in early} == {"early"}
        assert early == sorted(early)
        assert 0 < early[0][1] < totals[key]


def anomalies(counts, minutes):
    spikes, dips = [], []
    for query in {query for query, _ in counts}:
        for minute in range(minutes):
            history = [counts[query, minute - age] for age in range(1, 6)]
            count = counts[query, minute]
            if min(history) >= 5 and count > 2 * max(history):
                spikes.append((minute * MINUTE, query, count))
            if min(history) >= 5 and 2 * count < min(history):
                dips.append((minute * MINUTE, query, count))
    return sorted(spikes), sorted(dips)


@on_each_setting
def test_the_spike_detector_tells_missing_queries_from_delayed_ones(run, tmp_path, settings):
    draw, minutes = random.Random(3), 90
    counts = Counter()
    for minute in range(minutes):
        counts["delayed", minute] = 20
        for query in range(10):
            usual = draw.randrange(15, 25)
            counts[f"query{query}", minute] = draw.choices([usual, 0, 4, 90], [30, 1, 1, 1])[0]
    records = [(m * MINUTE + draw.randrange(MINUTE), query) for query, m in counts.elements()]

    def arrival(record):
        """Every seventh minute of one query is held up for longer than that minute lasts."""
        time, query = record
        is_held_up = query == "delayed" and time // MINUTE % 7 == 0
        return time + (2 * MINUTE if is_held_up else draw.randrange(5000))

    flags = ["--end_ms", str(minutes * MINUTE), *settings]
    finished = run("spike_detector", sorted(records, key=arrival), *flags)

    assert finished.returncode == 0, finished.stderr
    spikes, dips = anomalies(counts, minutes)
    assert spikes
    assert {count for _, _, count in dips} >= {0, 4}
    assert read_rows(tmp_path, "out-spikes") == spikes
    assert read_rows(tmp_path, "out-dips") == dips


def test_the_streaming_benchmarks_give_right_results_at_a_small_size(programs):
    command = [sys.executable, DRIVER, "--scale=0.005", f"--programs={programs}"]

    printed = subprocess.check_output(command, text=True, timeout=300)

    assert printed.count("###") == 4
