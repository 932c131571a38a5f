"""When the windows of the example kafka_counts close."""

import time

import pytest

from kafka_connector.messages import keys_and_values, numbered, windowed_counts
from support.kafka_topic import Message

WINDOW_MS = 100
NEVER_IDLE = ["--idle_ms", 3_600_000]


@pytest.fixture
def count(start, sink):
    """Starts the job, and returns a function that waits for the counts of some messages."""

    def start_counting(source, *flags):
        run = start("kafka_counts", source, sink, "--window_ms", WINDOW_MS, *flags)
        follower = sink.follow()

        def assert_counted(messages):
            expected = windowed_counts(messages, WINDOW_MS)
            run.until(lambda: len(follower.poll()) >= len(expected), "the windows to close")
            assert keys_and_values(follower.messages) == expected

        return assert_counted

    return start_counting


def test_a_window_waits_for_the_slowest_partition(count, new_topic):
    source = new_topic(partitions=2)
    ahead, behind = numbered(range(0, 1000, 2)), numbered(range(1, 1000, 2))
    source.write([*ahead, *numbered([9000])], partition=0)
    source.write(behind[:60], partition=1)
    assert_counted = count(source, "--disorder_ms", 0, *NEVER_IDLE)
    assert_counted(numbered(range(100)))

    source.write([*behind[60:], *numbered([9000])], partition=1)

    assert_counted(ahead + behind)


def test_a_record_within_the_disorder_is_not_late(count, source):
    source.write(numbered([0, 100, 650]))
    assert_counted = count(source, "--disorder_ms", 500, *NEVER_IDLE)
    assert_counted(numbered([0]))

    source.write(numbered([170, 9000]))

    assert_counted(numbered([0, 100, 170, 650]))


def test_idle_partitions_let_the_windows_close(count, new_topic):
    source = new_topic(partitions=2)
    source.write(numbered(range(300)), partition=0)

    assert_counted = count(source, "--idle_ms", 100)

    assert_counted(numbered(range(300)))


def test_a_new_partition_that_stays_empty_becomes_idle_too(start, source, sink):
    source.write(numbered([0]))
    flags = ["--window_ms", WINDOW_MS, "--idle_ms", 100, "--disorder_ms", 0, "--parallelism", 1]
    run, follower = start("kafka_counts", source, sink, *flags), sink.follow()
    run.until(follower.poll, "the first partition to be idle")

    source.grow_to(2)
    # The search for partitions holds the watermark, so a window this late closes after a search.
    grown_ms = now_ms()

    def has_closed_a_later_window():
        source.write([Message(b"probe", b"", now_ms())], partition=0)
        starts = [int(each.value.split(b",")[0]) for each in follower.poll()]
        return max(starts) > grown_ms + 1_000

    run.until(has_closed_a_later_window, "the watermark to go on")
    assert "still trying" not in run.output()


def now_ms():
    return time.time_ns() // 1_000_000
