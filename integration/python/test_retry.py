"""A failed attempt of a Python bundle leaves no trace, and the bundle runs again."""

import os
import signal
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.transforms import userstate

from support.jobs import FinishedJob, job_ids

MAX_ATTEMPTS = 4


class Fuse:
    """Blows the first `times` that it is tried. It counts in a file, which outlives workers."""

    def __init__(self, directory, times):
        self._path = Path(directory, "fuse")
        self._path.touch()
        self._times = times

    def tries(self):
        return self._path.stat().st_size

    def blows(self):
        with self._path.open("ab") as file:
            file.write(b".")
        return self.tries() <= self._times


def raise_if_blown(element, fuse):
    if fuse.blows():
        raise ValueError("the fuse blew")
    return element


def test_output_and_metrics_of_failed_attempts_vanish(options, outcome, tmp_path):
    fuse = Fuse(tmp_path, times=MAX_ATTEMPTS - 1)

    def emit_then_fail(_):
        for n in range(30):
            Metrics.counter("retry", "emitted").inc()
            yield n, "x" * 1_000_000  # So much that the worker sends some before it fails.
        raise_if_blown(None, fuse)

    with beam.Pipeline(options=options()) as p:
        groups = p | beam.Impulse() | beam.FlatMap(emit_then_fail) | beam.GroupByKey()
        outcome.watch("sizes", groups | beam.MapTuple(lambda n, texts: (n, len(list(texts)))))

    assert fuse.tries() == MAX_ATTEMPTS
    outcome.expect("sizes", [(n, 1) for n in range(30)])
    (emitted,) = p.result.metrics().query(MetricsFilter().with_name("emitted"))["counters"]
    assert emitted.committed == 30


class NumberPerKey(beam.DoFn):
    SEEN = userstate.CombiningValueStateSpec("seen", sum)
    END = userstate.TimerSpec("end", userstate.TimeDomain.WATERMARK)

    def process(self, element, seen=beam.DoFn.StateParam(SEEN), end=beam.DoFn.TimerParam(END)):
        seen.add(1)
        end.set(0)
        yield element[0], seen.read()

    @userstate.on_timer(END)
    def report(self, key=beam.DoFn.KeyParam, seen=beam.DoFn.StateParam(SEEN)):
        yield key, f"{seen.read()} in all"


class FailLast(beam.DoFn):
    """Fails when the steps fused before it have sent their state and timers to the runner."""

    def __init__(self, fuse):
        self._fuse = fuse

    def process(self, element):
        yield element

    def finish_bundle(self):
        raise_if_blown(None, self._fuse)


@pytest.mark.parametrize("cache_mb", [0, 100])
def test_state_and_timers_of_failed_attempts_vanish(options, outcome, tmp_path, cache_mb):
    fuse = Fuse(tmp_path, times=2)

    with beam.Pipeline(options=options(f"--max_cache_memory_usage_mb={cache_mb}")) as p:
        pairs = p | beam.Create([("a", 0), ("a", 0), ("b", 0)])
        outcome.watch("numbered", pairs | beam.ParDo(NumberPerKey()) | beam.ParDo(FailLast(fuse)))

    assert fuse.tries() > 2
    outcome.expect("numbered", [("a", 1), ("a", 2), ("a", "2 in all"), ("b", 1), ("b", "1 in all")])


def test_a_worker_that_dies_is_replaced(options, outcome, tmp_path):
    fuse = Fuse(tmp_path, times=1)
    test_pid = os.getpid()

    def die_if_blown(n):
        assert os.getpid() != test_pid, "the worker should be a process of its own"
        if fuse.blows():
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    flags = ["--experiments=use_loopback_process_worker", "--parallelism=1"]
    with beam.Pipeline(options=options(*flags)) as p:
        total = p | beam.Create(range(10)) | beam.Map(die_if_blown) | beam.CombineGlobally(sum)
        outcome.watch("total", total)

    assert fuse.tries() > 10
    outcome.expect("total", [45])


def test_the_last_attempt_fails_the_job_with_one_message(options, server, tmp_path):
    fuse = Fuse(tmp_path, times=100)
    earlier_jobs = job_ids(server.endpoint)
    p = beam.Pipeline(options=options())
    _ = p | beam.Impulse() | "Doomed step" >> beam.Map(raise_if_blown, fuse)

    with pytest.raises(RuntimeError, match="FAILED"):
        p.run().wait_until_finish()

    assert fuse.tries() == MAX_ATTEMPTS
    (job_id,) = job_ids(server.endpoint) - earlier_jobs
    (error,) = FinishedJob(server.endpoint, job_id).errors
    assert "Doomed step" in error
    assert "the fuse blew" in error
