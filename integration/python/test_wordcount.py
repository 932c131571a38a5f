"""The C++ wordcount example, run as a user would run it."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.jobs import FinishedJob
from support.processes import children_of, running_from
from support.words import as_lines, count_words, random_text, read_shards

TEXT = random_text(seed=1, lines=20_000)
WORDS = ["".join(letters) for letters in itertools.product("abcdefgh", repeat=3)]
MAX_ATTEMPTS = 4


class WordCount:
    """A copy of the program, with an input, an output directory and a TMPDIR of its own."""

    def __init__(self, programs, directory):
        self.directory = directory
        self.program = directory / "wordcount"
        self.input = directory / "input.txt"
        self.output = directory / "output" / "counts"
        self.temp_dir = directory / "temp"
        shutil.copy(programs / "wordcount", self.program)
        self.input.write_text(TEXT)
        self.output.parent.mkdir()
        self.temp_dir.mkdir()

    def run(self, *flags, launcher=()):
        return subprocess.run(
            [*launcher, self.program, "--input", self.input, "--output", self.output, *flags],
            env={**os.environ, "TMPDIR": str(self.temp_dir)},
            capture_output=True,
            text=True,
            timeout=120,
        )

    def succeed(self, *flags):
        result = self.run(*flags)
        assert result.returncode == 0, result.stderr
        return result

    def detach(self, server):
        """Submits the job and returns its id."""
        return self.succeed("--job_endpoint", server.endpoint, "--detach").stdout.strip()

    def assert_nothing_is_left(self):
        assert running_from(self.directory) == []
        assert list(self.temp_dir.iterdir()) == []


@pytest.fixture
def wordcount(programs, tmp_path):
    return WordCount(programs, tmp_path)


@pytest.fixture(params=["embedded", "processes", "job server"])
def way(request):
    """The flags for each way to run a job."""
    if request.param == "job server":
        return ["--job_endpoint", request.getfixturevalue("server").endpoint]
    return ["--environment_type", "PROCESS"] if request.param == "processes" else []


def assert_server_is_idle(server):
    assert children_of(server.process.pid) == {}
    assert [path for path in server.temp_dir.rglob("*") if not path.is_dir()] == []


def assert_one_line_error(result, *causes):
    assert result.returncode > 0, "the program should exit with an error, not succeed or crash"
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for cause in causes:
        assert str(cause) in result.stderr


def test_counts_equal_an_independent_count(wordcount, way):
    result = wordcount.succeed(*way)

    assert read_shards(wordcount.output) == as_lines(count_words(TEXT))
    assert result.stderr == ""
    wordcount.assert_nothing_is_left()


@pytest.mark.parametrize("text", ["", "\n\n 12 \n", "word", "x" * 3_000_000 + " y\r\ny"], ids=len)
def test_counts_of_unusual_files(wordcount, text):
    wordcount.input.write_text(text)

    wordcount.succeed()

    assert read_shards(wordcount.output) == as_lines(count_words(text))


def test_a_pattern_reads_every_matching_file(wordcount):
    (wordcount.directory / "more.txt").write_text("more words\n")
    (wordcount.directory / "other.csv").write_text("left out\n")
    wordcount.input = wordcount.directory / "*.txt"

    wordcount.succeed()

    assert read_shards(wordcount.output) == as_lines(count_words(TEXT + " more words"))


def test_a_job_outlives_its_client_and_the_clients_binary(wordcount, start_server):
    server = start_server()
    expected = repeat_input(wordcount, times=20)

    job_id = wordcount.detach(server)
    wordcount.program.unlink()
    job = FinishedJob(server.endpoint, job_id)

    assert job.state == "DONE", job.errors
    assert read_shards(wordcount.output) == expected
    assert_server_is_idle(server)


def repeat_input(wordcount, times):
    """Makes the input `times` copies of the text, and returns the lines expected of it."""
    wordcount.input.write_text((TEXT + "\n") * times)
    return as_lines(Counter({word: times * n for word, n in count_words(TEXT).items()}))


def kill_harnesses(server, draw, has_ended):
    """Kills children of the server, each once it has done a random amount of work.

    Stops short of the limit on attempts, since every kill could hit the same bundle.
    """
    killed = set()
    threshold_s = draw.uniform(0.05, 0.2)
    while len(killed) < MAX_ATTEMPTS - 1 and not has_ended():
        harnesses = children_of(server.process.pid)
        busy = [pid for pid, cpu_s in harnesses.items() if cpu_s >= threshold_s]
        if victims := sorted(set(busy) - killed):
            victim = draw.choice(victims)
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
            killed.add(victim)
            threshold_s = draw.uniform(0.05, 0.2)
        time.sleep(0.005)
    return killed


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 30))]
)
def test_killing_harnesses_at_random_leaves_the_output_exact(wordcount, start_server, seed):
    server = start_server("--workers", "2")
    expected = repeat_input(wordcount, times=80)

    job_id = wordcount.detach(server)
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(FinishedJob, server.endpoint, job_id)
        killed = kill_harnesses(server, random.Random(seed), ending.done)
    job = ending.result()

    assert job.state == "DONE", job.errors
    assert read_shards(wordcount.output) == expected
    retries = [warning for warning in job.warnings if "attempt" in warning.lower()]
    assert 0 < len(retries) <= len(killed), f"killed {killed}, and was warned of {job.warnings}"
    assert_server_is_idle(server)


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGHUP])
def test_stopping_the_server_during_a_job_leaves_nothing(wordcount, start_server, stop_signal):
    server = start_server()
    repeat_input(wordcount, times=80)
    wordcount.detach(server)
    while not running_from(server.temp_dir):  # Bounded by the test's timeout.
        time.sleep(0.005)

    server.process.send_signal(stop_signal)

    assert server.process.wait(timeout=30) == 0

    assert running_from(server.temp_dir) == []
    assert list(server.temp_dir.iterdir()) == []
    assert list(wordcount.output.parent.iterdir()) == []


@pytest.mark.usefixtures("nohup")
def test_the_server_outlives_its_terminal_under_nohup(wordcount, start_server):
    server = start_server()

    server.process.send_signal(signal.SIGHUP)

    wordcount.succeed("--job_endpoint", server.endpoint)
    assert server.process.poll() is None


def test_a_missing_input_is_one_line(wordcount, way):
    wordcount.input.unlink()

    assert_one_line_error(wordcount.run(*way), wordcount.input)
    assert list(wordcount.output.parent.iterdir()) == []
    wordcount.assert_nothing_is_left()


def test_an_unwritable_output_is_one_line(wordcount, way):
    # Unlike a lack of permission, a file in the way stops root too.
    wordcount.output.parent.rmdir()
    wordcount.output.parent.write_text("in the way")

    assert_one_line_error(wordcount.run(*way), wordcount.output.parent)
    assert wordcount.output.parent.read_text() == "in the way"
    wordcount.assert_nothing_is_left()


def test_a_shard_that_cannot_be_published_takes_the_others_back(wordcount):
    wordcount.input.write_text(" ".join(f"{a}'{b}" for a in WORDS for b in WORDS))
    wordcount.succeed("--parallelism", "2")
    *others, last = sorted(wordcount.output.parent.iterdir())
    assert others
    for shard in [*others, last]:
        shard.unlink()
    last.mkdir()

    result = wordcount.run("--parallelism", "2")

    assert result.returncode == 1
    assert str(last) in result.stderr
    assert list(wordcount.output.parent.iterdir()) == [last]


def test_a_directory_that_is_named_like_an_old_shard_is_kept(wordcount):
    precious = wordcount.output.parent / "counts-00000-of-00077" / "precious"
    precious.parent.mkdir()
    precious.write_text("kept")

    wordcount.succeed()

    assert precious.read_text() == "kept"


def test_a_file_size_limit_is_reported(wordcount):
    result = wordcount.run(launcher=["prlimit", "--fsize=100"])

    assert result.returncode == 1
    assert "File too large" in result.stderr
    assert list(wordcount.output.parent.iterdir()) == []
    wordcount.assert_nothing_is_left()


def test_a_file_that_hides_its_size_is_one_line(wordcount):
    wordcount.input = "/proc/self/status"

    assert_one_line_error(wordcount.run(), "does not tell its size")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--paralelism", "2"], "--paralelism"),
        (["--parallelism", "many"], "parallelism"),
        (["--environment_type", "PROCES"], "PROCES"),
        (["--memory", "lots"], "memory"),
    ],
)
def test_a_mistyped_flag_is_one_line(wordcount, flags, cause):
    assert_one_line_error(wordcount.run(*flags), cause)
    assert list(wordcount.output.parent.iterdir()) == []


def test_an_unreachable_endpoint_is_one_line(wordcount):
    with socket.socket() as deaf:  # Holds the port, and refuses connections to it.
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{deaf.getsockname()[1]}"
        result = wordcount.run("--job_endpoint", endpoint)

    assert_one_line_error(result, endpoint)
    assert list(wordcount.output.parent.iterdir()) == []
    wordcount.assert_nothing_is_left()


def run_joist(programs, *arguments):
    command = [programs / "joist", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=30)


def test_a_port_in_use_is_one_line(programs, server, tmp_path):
    port = server.endpoint.rpartition(":")[2]

    result = run_joist(programs, "serve", "--port", port, "--temp-dir", tmp_path)

    assert_one_line_error(result, port)
    assert list(tmp_path.iterdir()) == []


def test_a_mistyped_server_flag_is_one_line(programs):
    assert_one_line_error(run_joist(programs, "serve", "--port", "0", "--wrokers=2"), "--wrokers")
