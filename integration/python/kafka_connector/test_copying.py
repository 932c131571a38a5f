"""What ReadKafka reads and WriteKafka writes, seen through the example kafka_copy."""

import itertools
from collections import Counter

import pytest

from kafka_connector.messages import EPOCH_MS, numbered
from support.kafka_topic import Message
from support.waiting import wait_until


def assert_holds(topic, messages):
    assert Counter(topic.read()) == Counter(messages)


def await_count(run, follower, count):
    run.until(lambda: len(follower.poll()) >= count, f"{count} messages")


def test_only_programs_that_use_kafka_link_it(programs):
    def has_librdkafka(name):
        return b"librdkafka" in (programs / name).read_bytes()

    assert has_librdkafka("kafka_copy")
    assert not has_librdkafka("wordcount")
    assert not has_librdkafka("joist")


def test_every_part_of_a_message_is_kept(start, source, sink):
    messages = [
        Message(b"key", b"value", EPOCH_MS, (("a", b"1"), ("a", b""), ("none", None))),
        Message(None, b"no key", EPOCH_MS + 1),
        Message(b"tombstone", None, EPOCH_MS - 1),
        Message(b"", b"", 1),
        Message(bytes(range(256)), bytes(range(256)) * 3000, EPOCH_MS),
    ]
    source.write(messages)

    run = start("kafka_copy", source, sink, "--stop_at_end")

    run.succeed()
    assert run.output() == ""
    assert_holds(sink, messages)


@pytest.mark.full
def test_ids_begin_with_the_chosen_prefix(start, source, sink):
    source.write(numbered(range(1)))

    start("kafka_copy", source, sink, "--stop_at_end", f"--id_prefix={sink.name}").succeed()

    groups = sink.admin.list_consumer_groups().result().valid
    assert len([group for group in groups if group.group_id.startswith(f"{sink.name}-")]) == 1


@pytest.mark.full
@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_topics_are_read(start, new_topic, sink, compression):
    source = new_topic(compression_type=compression)
    source.write(numbered(range(100)))

    start("kafka_copy", source, sink, "--stop_at_end").succeed()

    assert_holds(sink, numbered(range(100)))


@pytest.mark.full
def test_a_backlog_in_many_partitions_goes_through_several_shards(start, new_topic):
    source, sink = new_topic(partitions=4), new_topic(partitions=3)
    for partition in range(3):  # The last stays empty.
        source.write(numbered(range(partition, 75_000, 3)), partition)

    start("kafka_copy", source, sink, "--stop_at_end", "--shards", 3).succeed()

    assert_holds(sink, numbered(range(75_000)))


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.full) for n in (2, 3, 4))])
def test_repeated_and_reordered_bundles_write_nothing_twice(start, new_topic, sink, seed):
    source = new_topic(partitions=8)
    for partition in range(8):
        source.write(numbered(range(partition, 4000, 8)), partition)
    direct = ["--engine", "direct", "--direct_seed", seed]

    start("kafka_copy", source, sink, "--stop_at_end", "--shards", 8, *direct).succeed()

    assert_holds(sink, numbered(range(4000)))


def test_a_second_job_does_not_take_the_first_ones_messages_for_its_own(start, source, sink):
    source.write(numbered(range(10)))

    start("kafka_copy", source, sink, "--stop_at_end").succeed()
    start("kafka_copy", source, sink, "--stop_at_end").succeed()

    assert_holds(sink, numbered(range(10)) * 2)


def test_aborted_messages_and_transaction_markers_are_passed_over(start, source, sink):
    source.begin(numbered(range(10))).abort_transaction()
    source.begin(numbered(range(10, 20))).commit_transaction()
    source.write(numbered(range(20, 30)))
    source.begin(numbered(range(30, 40))).abort_transaction()

    start("kafka_copy", source, sink, "--stop_at_end").succeed()

    assert_holds(sink, numbered(range(10, 30)))


def test_an_open_transaction_is_read_once_it_commits(start, source, sink):
    source.write(numbered([0]))
    transaction = source.begin(numbered([1]))
    source.write(numbered([2]))
    run, follower = start("kafka_copy", source, sink), sink.follow()
    await_count(run, follower, 1)
    assert_holds(sink, numbered([0]))

    transaction.commit_transaction()

    await_count(run, follower, 3)
    assert_holds(sink, numbered([0, 1, 2]))


def test_a_compacted_topic_is_read_across_its_gaps(start, new_topic, sink):
    source = new_topic(cleanup_policy="compact", segment_ms="1", min_cleanable_dirty_ratio="0")
    source.write(numbered(range(100)))
    source.write(numbered([1000]))  # It starts a new segment, so that the others can be cleaned.
    survivors = numbered([*range(93, 100), 1000])
    wait_until(lambda: set(source.read()) <= set(survivors), "compaction")

    start("kafka_copy", source, sink, "--stop_at_end").succeed()

    assert_holds(sink, survivors)


@pytest.mark.parametrize(
    ("start_at", "stop_at", "expected"),
    [(10, 20, range(10, 20)), (-5, 1000, range(30)), (500, 1000, [])],
)
def test_timestamps_choose_where_to_start_and_stop(
    start, source, sink, start_at, stop_at, expected
):
    source.write(numbered(range(30)))
    times = ["--start_ms", EPOCH_MS + start_at, "--stop_ms", EPOCH_MS + stop_at]

    start("kafka_copy", source, sink, *times).succeed()

    assert_holds(sink, numbered(expected))


def test_starting_at_the_end_leaves_out_the_past_but_none_of_a_new_partition(start, source, sink):
    source.write(numbered(range(10)))
    run, follower = start("kafka_copy", source, sink, "--start_at_end"), sink.follow()
    probes = itertools.count(1000)

    def is_copying():
        source.write(numbered([next(probes)]))
        return follower.poll()

    run.until(is_copying, "the job to start")

    source.grow_to(2)
    source.write(numbered(range(10, 20)), partition=1)

    run.until(lambda: set(numbered(range(10, 20))) <= set(follower.poll()), "the new partition")
    assert set(follower.messages).isdisjoint(numbered(range(10)))
