"""One broker for all of these tests, and the examples that they run against it."""

import subprocess

import pytest

from support.kafka_broker import KafkaBroker
from support.kafka_topic import Topic
from support.waiting import TIMEOUT_S, wait_until


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    started = KafkaBroker(tmp_path_factory.mktemp("broker"))
    yield started
    started.kill()


@pytest.fixture
def new_topic(broker):
    """Makes topics: new_topic(partitions=2, cleanup_policy="compact")."""
    return lambda **config: Topic(broker.address, **config)


@pytest.fixture
def source(new_topic):
    return new_topic()


@pytest.fixture
def sink(new_topic):
    return new_topic()


class Run:
    """A program that has been started."""

    def __init__(self, command, log):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)

    def output(self):
        return self._log.read_text()

    def succeed(self):
        assert self.process.wait(TIMEOUT_S) == 0, self.output()

    def fail(self):
        """Returns its last line, but for the indented element and stack."""
        assert self.process.wait(TIMEOUT_S) == 1, self.output()
        return [line for line in self.output().splitlines() if not line.startswith(" ")][-1]

    def until(self, condition, what):
        """Waits, unless the program ends first."""

        def holds():
            assert self.process.poll() is None, self.output()
            return condition()

        wait_until(holds, what)


@pytest.fixture
def start(programs, broker, tmp_path):
    """Starts an example from one topic to another: start("kafka_copy", source, sink, *flags)."""
    runs = []

    def start_example(name, source, sink, *flags, brokers=broker.address):
        topics = ["--input", source.name, "--output", sink.name]
        command = [programs / name, "--brokers", brokers, *topics, *map(str, flags)]
        runs.append(Run(command, tmp_path / f"run{len(runs)}.log"))
        return runs[-1]

    yield start_example
    for run in runs:
        run.process.kill()
        run.process.wait()
