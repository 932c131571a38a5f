"""Gives a broker to those of the C++ tests that need one, and checks what they wrote."""

import os
import subprocess

import pytest

# Each case in sdk-cpp/kafka/test/shard_writer_test.cc, and how many messages it must leave.
CASES = {
    "a new writer skips what is committed however the runs are cut": 30,
    "writers that fence each other write each message once": 40,
    "a transaction that a dead writer left open is aborted": 10,
    "without a marker a recent run is written and an old one is refused": 10,
    "a marker that has gone back is refused": 10,
}


@pytest.mark.parametrize(("case", "count"), CASES.items(), ids=CASES)
def test_shard_writer(programs, broker, sink, case, count):
    environment = {**os.environ, "KAFKA_BROKERS": broker.address, "KAFKA_TOPIC": sink.name}
    command = [programs.parent / "test" / "kafka_test", case]

    result = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    assert [int(message.value) for message in sink.read()] == list(range(count))
