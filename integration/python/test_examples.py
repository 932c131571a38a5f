"""The C++ examples other than wordcount, each against a computation of its own in Python."""

import math
import random
import statistics
import subprocess
from collections import Counter, defaultdict

import pytest

from support.words import read_shards

SETTINGS = [
    ["--parallelism", "1"],
    ["--parallelism", "3", "--optimizer", "off"],
    ["--optimizer", "fusion", "--environment_type", "PROCESS"],
    ["--engine", "direct", "--direct_seed", "7"],
]
on_each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=" ".join)


@pytest.fixture
def output(tmp_path):
    (tmp_path / "output").mkdir()
    return tmp_path / "output" / "result"


@pytest.fixture
def run(programs, tmp_path, output):
    """Runs an example. Any `lines` are its input, spread over two files."""

    def run_example(name, *flags, lines=None):
        if lines is not None:
            for part in range(2):
                text = "".join(f"{line}\n" for line in lines[part::2])
                (tmp_path / f"input-{part}").write_text(text)
            flags = ("--input", tmp_path / "input-*", *flags)
        command = [programs / name, "--output", output, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run_example


@on_each_setting
def test_medians_are_the_lower_medians(run, output, settings):
    draw = random.Random(1)
    users = [draw.randrange(2**63) for _ in range(300)]
    amounts = defaultdict(list)
    lines = []
    for time in range(5000):
        user, amount = users[int(len(users) * draw.random() ** 4)], draw.randrange(2**40)
        amounts[user].append(amount)
        lines.append(f"{user},{draw.randrange(100)},{time},{amount}")

    result = run("medians", *settings, lines=lines)

    assert result.returncode == 0, result.stderr
    expected = [f"{user},{statistics.median_low(values)}" for user, values in amounts.items()]
    assert read_shards(output) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("medians", "1,2,3,4x", "not a number: '4x'"),
        ("medians", "17", "not an event: '17'"),
        ("tfidf", "no name", "no tab: no name"),
    ],
)
def test_a_malformed_line_is_named(run, output, name, line, cause):
    result = run(name, lines=[line])

    assert result.returncode == 1
    assert cause in result.stderr
    assert f"{name}.cc:" in result.stderr
    assert list(output.parent.glob("result-*")) == []


@on_each_setting
def test_tfidf_scores_follow_the_definition(run, output, settings):
    draw = random.Random(2)
    documents = {
        f"document {number}": [f"w{int(200 * draw.random() ** 3)}" for _ in range(number % 40)]
        for number in range(100)
    }
    lines = [f"{name}\t{' '.join(words)}" for name, words in documents.items()]

    result = run("tfidf", *settings, lines=lines)

    assert result.returncode == 0, result.stderr
    spread = Counter(word for words in documents.values() for word in set(words))
    expected = {
        (word, name): words.count(word) / len(words) * math.log(len(documents) / spread[word])
        for name, words in documents.items()
        for word in words
    }
    rows = [line.split("\t") for line in read_shards(output)]
    assert len(rows) == len(expected)
    scores = {(word, name): float(score) for word, name, score in rows}
    assert scores == pytest.approx(expected, abs=1e-6)


def splitmix64(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


def risk_report(seed, trials, loans):
    def loss(trial):
        draws = splitmix64(next(splitmix64(next(splitmix64(seed)) + trial)))
        percent = 8 if next(draws) % 100 < 10 else 1
        return sum(1000 * (1 + loan % 10) for loan in range(loans) if next(draws) % 100 < percent)

    losses = sorted(map(loss, range(trials)))
    report = f"expected loss: {sum(losses) // trials}\n"
    for percent in (50, 95, 99):
        report += f"value at risk, {percent}%: {losses[math.ceil(trials * percent / 100) - 1]}\n"
    return report


@pytest.mark.parametrize(
    ("seed", "settings"), [*((5, settings) for settings in SETTINGS), (2**64 - 1, [])], ids=str
)
def test_monte_carlo_gives_the_same_bytes_for_a_seed(run, output, seed, settings):
    result = run("monte_carlo", f"--seed={seed}", "--trials=2001", "--loans=100", *settings)

    assert result.returncode == 0, result.stderr
    written = {path.name: path.read_text() for path in output.parent.iterdir()}
    assert written == {"result-00000-of-00001": risk_report(seed, trials=2001, loans=100)}
