"""Draining jobs of Beam's Python SDK."""

import itertools
import subprocess
import time

import apache_beam as beam
import grpc
import pytest
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.portability import common_urns
from apache_beam.transforms import environments, trigger, window
from apache_beam.transforms.core import RestrictionProvider

from support.jobs import FinishedJob, drain
from support.ticks import ticks_every
from support.waiting import wait_until

ENDLESS = 1 << 60


class EndlessTracker(OffsetRestrictionTracker):
    def is_bounded(self):
        return self.current_restriction().stop < ENDLESS

    def try_split(self, fraction_of_remainder):
        return None if fraction_of_remainder else super().try_split(0)


class CountForEver(beam.DoFn, RestrictionProvider):
    """Never pauses, so only a checkpoint can stop it."""

    def initial_restriction(self, element):
        return OffsetRange(0, ENDLESS)

    def create_tracker(self, restriction):
        return EndlessTracker(restriction)

    def restriction_size(self, element, restriction):
        return 1

    def process(self, started, offset, tracker=beam.DoFn.RestrictionParam()):
        for number in itertools.count(tracker.current_restriction().start):
            if not tracker.try_claim(number):
                return
            started.touch()
            yield number + offset
            time.sleep(0.005)


class UnboundedCount(CountForEver):
    @beam.DoFn.unbounded_per_element()
    def process(self, started, offset, tracker=beam.DoFn.RestrictionParam()):
        yield from super().process(started, offset, tracker)


def at_the_end(collection):
    """Groups all of a stream in one pane, which only the last watermark fires."""
    return (
        collection
        | beam.WindowInto(
            window.GlobalWindows(),
            trigger=trigger.AfterWatermark(),
            accumulation_mode=trigger.AccumulationMode.DISCARDING,
        )
        | beam.GroupBy(lambda _: 0)
        | beam.FlatMap(lambda group: group[1])
    )


@pytest.mark.parametrize(
    ("source", "mode"),
    [(UnboundedCount, "streaming"), (UnboundedCount, "micro-batch"), (CountForEver, "batch")],
)
def test_a_drain_stops_a_running_source_and_keeps_all_that_it_read(
    source, mode, server, options, outcome, tmp_path
):
    started = tmp_path / "started"
    pipeline = beam.Pipeline(options=options(f"--mode={mode}", "--allow_unsafe_triggers"))
    offset = beam.pvalue.AsSingleton(pipeline | "Offset" >> beam.Create([100]))
    numbers = pipeline | beam.Create([started]) | beam.ParDo(source(), offset)
    outcome.watch("numbers", at_the_end(numbers))
    job = pipeline.run()
    wait_until(started.exists, "the source to start")

    assert drain(server.endpoint, job._job_id) in ("DRAINING", "DRAINED")

    assert FinishedJob(server.endpoint, job._job_id).state == "DRAINED"
    assert drain(server.endpoint, job._job_id) == "DRAINED"
    read = sorted(outcome.rows("numbers"))
    assert read == list(range(100, 100 + max(len(read), 1)))


def test_the_command_drains_a_source_that_sleeps(programs, server, options, outcome, tmp_path):
    started = tmp_path / "started"
    pipeline = beam.Pipeline(options=options("--allow_unsafe_triggers", streaming=True))
    ticks = pipeline | ticks_every(3600) | beam.Map(lambda _: started.touch())
    outcome.watch("ticks", at_the_end(ticks))
    job = pipeline.run()
    wait_until(started.exists, "the source to start")

    command = [programs / "joist", "drain", job._job_id, f"--job_endpoint={server.endpoint}"]
    assert subprocess.check_output(command, text=True) in ("DRAINING\n", "DRAINED\n")

    assert FinishedJob(server.endpoint, job._job_id).state == "DRAINED"
    outcome.expect("ticks", [None])


def test_a_job_whose_sdk_cannot_truncate_is_refused_and_runs_on(server, options, monkeypatch):
    capabilities = environments.python_sdk_capabilities()
    capabilities.remove(common_urns.sdf_components.TRUNCATE_SIZED_RESTRICTION.urn)
    monkeypatch.setattr(environments, "python_sdk_capabilities", lambda: capabilities)
    pipeline = beam.Pipeline(options=options(streaming=True))
    pipeline | "Ticks" >> ticks_every(3600)
    job = pipeline.run()

    with pytest.raises(grpc.RpcError, match=r"'Ticks/.*' may never end"):
        drain(server.endpoint, job._job_id)

    assert job.state in ("STARTING", "RUNNING")
    job.cancel()
    assert FinishedJob(server.endpoint, job._job_id).state == "CANCELLED"
