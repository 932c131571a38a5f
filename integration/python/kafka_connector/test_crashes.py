"""Kafka to Kafka on a durable server, through kills, a broker restart, updates and a drain."""

import random
import time
from collections import Counter

import pytest

from kafka_connector.messages import EPOCH_MS, keys_and_values, numbered, windowed_counts
from support.jobs import FinishedJob, committed_count, drain, job_states
from support.kafka_topic import Message
from support.killing import Killer
from support.waiting import wait_until

WINDOW_MS = 100
DISORDER_MS = 60
STEP_MS = 40
PARTITIONS = 3


class Job:
    """An example that runs on the server without its client."""

    def __init__(self, server, run):
        run.succeed()
        self.id = run.output().split()[-1]
        self._server = server

    def count(self, name):
        return committed_count(self._server.endpoint, self.id, name)

    def until(self, condition, what):
        def holds():
            state = job_states(self._server.endpoint)[self.id]
            assert state != "FAILED", self._server.log()[-4000:]
            return condition()

        wait_until(holds, what)


@pytest.fixture
def submit(start, durable):
    def submit_example(*arguments):
        return Job(durable, start(*arguments, "--job_endpoint", durable.endpoint, "--detach"))

    return submit_example


class Feed:
    """Each step writes the next span of event time to all partitions, a little out of order."""

    def __init__(self, topic, seed):
        self._topic = topic
        self._draw = random.Random(seed)
        self._time = EPOCH_MS

    def step(self):
        for partition in range(PARTITIONS):
            self._topic.write([self._message() for _ in range(30)], partition)
        self._time += STEP_MS

    def _message(self):
        key = b"key%d" % self._draw.randrange(20)
        return Message(key, b"", self._time + self._draw.randrange(DISORDER_MS))

    def close_all_windows(self):
        for partition in range(PARTITIONS):
            self._topic.write([Message(b"end", b"", self._time + 10 * WINDOW_MS)], partition)


def feed_until_more_output(job, feed, follower):
    before = len(follower.poll())

    def has_grown():
        feed.step()
        return len(follower.poll()) > before

    job.until(has_grown, "more output")


FULL = [pytest.mark.full, pytest.mark.timeout(1200)]


@pytest.mark.parametrize(
    ("productions", "kills", "seed"),
    [
        ("strong", 4, 1),
        pytest.param("strong", 50, 2, marks=FULL),
        pytest.param("weak", 50, 3, marks=FULL),
    ],
)
def test_windowed_counts_are_exact_through_kills_and_a_broker_restart(
    submit, durable, broker, new_topic, productions, kills, seed
):
    source, sink = new_topic(partitions=PARTITIONS), new_topic(partitions=2)
    times = ["--window_ms", WINDOW_MS, "--disorder_ms", DISORDER_MS, "--idle_ms", 3_600_000]
    job = submit("kafka_counts", source, sink, *times, "--shards", 2, "--productions", productions)
    feed, follower, killer = Feed(source, seed), sink.follow(), Killer(seed, durable)
    draw = killer.draw
    broker_round = draw.randrange(1, kills - 1)

    for number in range(kills):
        if draw.random() < 0.8:  # The other kills hit a job that is still recovering.
            feed_until_more_output(job, feed, follower)
        for _ in range(draw.randrange(1, 10)):
            feed.step()
        time.sleep(draw.uniform(0, 0.05))
        if number == broker_round:
            broker.kill()
            broker.start()
        killer.strike()

    messages = source.read()
    expected = windowed_counts(messages, WINDOW_MS)
    feed.close_all_windows()
    job.until(lambda: job.count("records_read") >= len(messages) + PARTITIONS, "all input")
    job.until(lambda: job.count("messages_written") >= len(expected), "all output")
    job.until(lambda: len(follower.poll()) >= len(expected), "the last transaction")
    assert keys_and_values(sink.read()) == expected
    assert job.count("records_read") == len(messages) + PARTITIONS
    assert job.count("messages_written") == len(expected)
    print(
        f"{killer.server_kills} servers and {killer.worker_kills} workers killed; "
        f"{len(messages)} records, {len(expected)} counts, "
        f"{job.count('repeats_skipped')} repeats skipped, "
        f"{len(sink.read('read_uncommitted')) - len(expected)} messages aborted"
    )


def test_updates_go_on_from_the_offsets_and_the_markers(submit, source, sink):
    follower = sink.follow()
    messages = []

    for update, shards in enumerate([1, 3, 2]):
        flags = ["--shards", shards, *(["--update"] if update else [])]
        job = submit("kafka_copy", source, sink, *flags)
        for _ in range(10):  # The last of these are under way at the next update.
            job.until(lambda: len(follower.poll()) >= len(messages) - 300, "output")
            batch = numbered(range(len(messages), len(messages) + 100))
            source.write(batch)
            messages.extend(batch)

    job.until(lambda: set(follower.poll()) == set(messages), "all output")
    assert Counter(sink.read()) == Counter(messages)


def test_an_update_cannot_apply_the_offsets_to_another_topic(
    submit, start, durable, source, sink, new_topic
):
    submit("kafka_copy", source, sink)

    run = start("kafka_copy", new_topic(), sink, "--job_endpoint", durable.endpoint, "--update")

    assert f"({source.name})" in run.fail()


def test_a_drain_stops_reading_and_closes_all_windows(submit, durable, source, sink):
    messages = numbered(range(250))
    source.write(messages)
    job = submit("kafka_counts", source, sink, "--window_ms", WINDOW_MS, "--idle_ms", 3_600_000)
    job.until(lambda: job.count("records_read") == len(messages), "all input")

    drain(durable.endpoint, job.id)

    assert FinishedJob(durable.endpoint, job.id).state == "DRAINED"
    assert keys_and_values(sink.read()) == windowed_counts(messages, WINDOW_MS)
