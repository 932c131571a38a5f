"""What the user is told when Kafka cannot be read or written."""

import signal
import socket
from types import SimpleNamespace

import pytest

from kafka_connector.messages import EPOCH_MS, numbered
from support.kafka_topic import Message


def start_following(start, source, sink, *flags):
    """Returns once the job has copied a first message."""
    source.write(numbered([0]))
    run, follower = start("kafka_copy", source, sink, *flags), sink.follow()
    run.until(follower.poll, "the first message")
    return run


def test_an_unreachable_broker_is_named_before_the_job_starts(start, source, sink):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"

        error = start("kafka_copy", source, sink, brokers=address).fail()

    assert "'ReadKafka' (kafka_copy.cc:" in error
    assert f"cannot find Kafka topic '{source.name}' at {address}" in error
    assert "Connection refused" in error


@pytest.mark.parametrize("transform", ["ReadKafka", "WriteKafka"])
def test_a_missing_topic_is_named_and_not_created(start, source, broker, transform):
    missing = SimpleNamespace(name="missing")
    topics = (missing, source) if transform == "ReadKafka" else (source, missing)

    error = start("kafka_copy", *topics).fail()

    assert f"'{transform}'" in error
    assert f"topic 'missing' at {broker.address}: it does not exist" in error
    assert "missing" not in source.admin.list_topics().topics


def test_a_topic_that_is_deleted_fails_the_job(start, source, sink):
    run = start_following(start, source, sink)

    source.delete()

    error = run.fail()
    assert f"topic '{source.name}'" in error
    assert "it does not exist" in error


def lose_offsets_before_95(run, source):
    run.process.send_signal(signal.SIGSTOP)
    for first in range(1, 100, 10):  # A fetch that is under way may still bring the first few.
        source.write(numbered(range(first, first + 10)))
    source.delete_before(95)
    run.process.send_signal(signal.SIGCONT)


def test_offsets_lost_to_retention_fail_the_job(start, source, sink):
    run = start_following(start, source, sink)

    lose_offsets_before_95(run, source)

    error = run.fail()
    assert f"in partition 0 of Kafka topic '{source.name}'" in error
    assert "to 94 were deleted before they were read" in error
    copied = sink.read()
    assert copied == numbered(range(len(copied)))


def test_offsets_lost_to_retention_are_skipped_on_request_with_a_warning(start, source, sink):
    run, follower = start_following(start, source, sink, "--skip_lost"), sink.follow()

    lose_offsets_before_95(run, source)

    run.until(lambda: set(numbered(range(95, 101))) <= set(follower.poll()), "the rest")
    run.until(lambda: "to 94 were deleted before they were read" in run.output(), "the warning")


def test_a_topic_that_has_shrunk_fails_the_job(start, source, sink):
    source.write(numbered(range(1, 10)))
    run = start_following(start, source, sink)
    run.process.send_signal(signal.SIGSTOP)
    source.delete()
    source.create()

    run.process.send_signal(signal.SIGCONT)

    assert "it ends at offset 0, so it was truncated or made anew" in run.fail()


def test_a_message_that_the_broker_refuses_fails_the_job_and_blocks_no_consumer(
    start, source, new_topic
):
    sink = new_topic(max_message_bytes="1000")
    source.write([Message(b"key", b"x" * 2000, EPOCH_MS)])

    error = start("kafka_copy", source, sink, "--stop_at_end").fail()

    assert f"cannot write to Kafka topic '{sink.name}'" in error
    assert "too large" in error
    sink.write(numbered([0]))
    assert sink.read() == numbered([0])


@pytest.mark.full
def test_a_broker_that_stays_away_is_a_warning_and_then_a_failure(start, source, sink, broker):
    run = start_following(start, source, sink, "--outage_limit_ms", 20_000)

    broker.kill()
    try:
        error = run.fail()
    finally:
        broker.start()

    assert "still trying: cannot" in run.output()
    assert "gave up after" in error
    assert f"Kafka topic '{source.name}' at {broker.address}" in error
    assert "Connection refused" in error
