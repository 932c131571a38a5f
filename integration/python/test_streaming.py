"""The modes, the test clock and unbounded sources, driven by Beam's Python SDK."""

import time

import apache_beam as beam
import grpc
import pytest
from apache_beam.metrics import MetricsFilter
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.transforms import trigger, userstate, window
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp

from support.jobs import job_ids
from support.ticks import ticks_every

MODES = ["batch", "micro-batch", "streaming"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("is_bounded", [True, False])
def test_every_mode_finds_the_same_sessions(mode, is_bounded, options, outcome):
    events = [window.TimestampedValue(("k", t), t) for t in [1, 30, 8, 4, 34, 70]]
    if is_bounded:
        source = beam.Create(range(len(events))) | beam.Map(lambda i: events[i])
    else:
        source = Stream().add_elements(events[:3]).advance_watermark_to(3).add_elements(events[3:])
    with beam.Pipeline(options=options(f"--mode={mode}", streaming=not is_bounded)) as p:
        sessions = p | source | beam.WindowInto(window.Sessions(5)) | beam.GroupByKey()
        outcome.watch("sessions", sessions | beam.MapTuple(lambda _, ts: tuple(sorted(ts))))
    outcome.expect("sessions", [(1, 4, 8), (30, 34), (70,)])


@pytest.mark.parametrize("mode", MODES)
def test_only_batch_mode_ignores_the_trigger_of_bounded_input(mode, options, outcome):
    with beam.Pipeline(options=options(f"--mode={mode}")) as p:
        early = (
            p
            | beam.Create([("k", 1)])
            | beam.WindowInto(
                window.GlobalWindows(),
                trigger=trigger.Repeatedly(trigger.AfterCount(1)),
                accumulation_mode=trigger.AccumulationMode.DISCARDING,
            )
            | beam.GroupByKey()
            | beam.FlatMap(
                lambda kv, pane=beam.DoFn.PaneInfoParam: [not pane.is_last for _ in kv[1]]
            )
            | "Plain" >> beam.WindowInto(window.GlobalWindows())
        )
        outcome.watch("early", early)
    outcome.expect("early", [mode != "batch"])


def test_batch_mode_refuses_a_source_that_may_never_end(options):
    pipeline = beam.Pipeline(options=options("--mode=batch", streaming=True))
    pipeline | ticks_every(1) | beam.Map(str)
    with pytest.raises(Exception, match="Pass --mode streaming or micro-batch"):
        pipeline.run()


@pytest.mark.parametrize("mode", MODES[1:])
def test_main_input_reads_its_window_of_an_unbounded_side_input(mode, options, outcome):
    start = int(time.time()) - 100

    def seconds(p, name):
        return (
            p
            | name >> PeriodicImpulse(start, start + 20, 1)
            | f"{name}Count" >> beam.Map(lambda at: int(at) - start)
            | f"{name}Window" >> beam.WindowInto(window.FixedWindows(1))
        )

    with beam.Pipeline(options=options(f"--mode={mode}", streaming=True)) as p:
        side = beam.pvalue.AsSingleton(seconds(p, "Side"))
        outcome.watch("pairs", seconds(p, "Main") | beam.Map(lambda a, b: (a, b), side))
    outcome.expect("pairs", [(n, n) for n in range(20)])


class FlushAfterAMinute(beam.DoFn):
    VALUES = userstate.BagStateSpec("values", beam.coders.VarIntCoder())
    FLUSH = userstate.TimerSpec("flush", TimeDomain.REAL_TIME)

    def process(
        self, element, values=beam.DoFn.StateParam(VALUES), timer=beam.DoFn.TimerParam(FLUSH)
    ):
        if not list(values.read()):
            timer.set(Timestamp.now() + 60)
        values.add(element[1])

    @userstate.on_timer(FLUSH)
    def flush(self, values=beam.DoFn.StateParam(VALUES)):
        yield tuple(sorted(values.read()))
        values.clear()


def test_a_processing_time_timer_counts_from_the_test_clock(options, outcome):
    stream = Stream().advance_processing_time(3600)
    for value in range(4):
        stream.add_elements([("k", value)]).advance_processing_time(30)
    with beam.Pipeline(options=options(streaming=True)) as p:
        outcome.watch("batches", p | stream | beam.ParDo(FlushAfterAMinute()))
    outcome.expect("batches", [(0, 1), (2, 3)])


def test_dropped_late_data_shows_among_the_counters(options):
    stream = Stream().advance_watermark_to(15)
    stream.add_elements([window.TimestampedValue(("k", t), t) for t in (3, 9, 12)])
    pipeline = beam.Pipeline(options=options(streaming=True))
    pipeline | stream | beam.WindowInto(window.FixedWindows(10)) | "Tally" >> beam.GroupByKey()

    result = pipeline.run()
    result.wait_until_finish()

    dropped = MetricsFilter().with_namespace("joist").with_name("dropped_late")
    (counter,) = result.metrics().query(dropped)["counters"]
    assert (counter.key.step, counter.committed) == ("Tally", 2)


@pytest.mark.full  # The engine looks for idle stages once a minute.
@pytest.mark.timeout(300)
def test_an_idle_job_says_which_stage_holds_the_watermark(server, options):
    pipeline = beam.Pipeline(options=options(streaming=True))
    pipeline | "Hourly" >> ticks_every(3600) | beam.Map(str)
    earlier_jobs = job_ids(server.endpoint)
    result = pipeline.run()
    (job_id,) = job_ids(server.endpoint) - earlier_jobs
    try:
        with grpc.insecure_channel(server.endpoint) as channel:
            request = api.JobMessagesRequest(job_id=job_id)
            events = stubs.JobServiceStub(channel).GetMessageStream(request, timeout=200)
            texts = (event.message_response.message_text for event in events)
            warning = next(text for text in texts if text.startswith("No output for"))
    finally:
        result.cancel()
    assert "Hourly" in warning
    assert "asked to resume later" in warning
