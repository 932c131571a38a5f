"""The tally job of integration/cpp/durable_jobs, as a user of Beam's Python SDK would write it."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import userstate, window
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Duration

from support.durable_jobs import KEYS, Workbench
from support.killing import DurableServer, PythonWorkerPool

NUMBERS_PER_BUNDLE = 20
WINDOW_S = 3600


class Noting(beam.DoFn):
    def __init__(self, bench: Workbench, pause_s: float = 0) -> None:
        self.trace = str(bench.trace)
        self.gate = str(bench.gate)
        self.pause_s = pause_s

    def note(self, step: str, value: object) -> None:
        with open(self.trace, "a") as trace:
            trace.write(f"{step} {value}\n")
        time.sleep(self.pause_s)


class UpTo(beam.RestrictionProvider):
    def initial_restriction(self, count: int) -> OffsetRange:
        return OffsetRange(0, count)

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, count: int, restriction: OffsetRange) -> int:
        return int(restriction.size())


class MakeNumbers(Noting):
    @beam.DoFn.unbounded_per_element()
    def process(
        self, count: int, tracker: Any = beam.DoFn.RestrictionParam(UpTo())
    ) -> Iterator[Any]:
        limit = count + 1
        if os.path.exists(self.gate):
            with open(self.gate) as gate:
                limit = int(gate.read())
        first = tracker.current_restriction().start
        for number in range(first, min(first + NUMBERS_PER_BUNDLE, limit)):
            if not tracker.try_claim(number):
                return
            self.note("made", number)
            yield window.TimestampedValue(number, number / 1000)
        tracker.defer_remainder(Duration(seconds=0.02))


class Tally(beam.DoFn):
    TOTAL = userstate.ReadModifyWriteStateSpec("total", beam.coders.VarIntCoder())
    END = userstate.TimerSpec("end", TimeDomain.WATERMARK)
    WEIGHT = 1

    def process(
        self,
        keyed: tuple[int, int],
        total: Any = beam.DoFn.StateParam(TOTAL),
        end: Any = beam.DoFn.TimerParam(END),
    ) -> Iterator[Any]:
        total.write((total.read() or 0) + keyed[1] * self.WEIGHT)
        end.set(WINDOW_S - 1)
        yield beam.pvalue.TaggedOutput("tallied", keyed[1])

    @userstate.on_timer(END)
    def report(
        self, key: Any = beam.DoFn.KeyParam, total: Any = beam.DoFn.StateParam(TOTAL)
    ) -> Iterator[Any]:
        yield f"key {key}: {total.read()}"


class DoubleTally(Tally):
    WEIGHT = 2


class See(Noting):
    def process(self, number: int) -> Iterator[int]:
        beam.metrics.Metrics.counter("durable", "seen").inc()
        self.note("seen", number)
        yield number


def key_number(number: int) -> tuple[int, int]:
    return number % KEYS, number


def place(number: int, totals: Any) -> str:
    return f"number {number} of {len(list(totals))} keys"


def submit_tally(
    server: DurableServer,
    pool: PythonWorkerPool,
    bench: Workbench,
    count: int,
    *,
    flags: Sequence[str] = (),
    tally: beam.DoFn | None = None,
    before_tally: beam.PTransform | None = None,
    window_s: int = WINDOW_S,
    pause_s: float = 0,
) -> str:
    """Returns the id of the job, which runs on without this client."""
    arguments = [*server.current.beam_flags(), *pool.beam_flags(), "--job_name=numbers", *flags]
    pipeline = beam.Pipeline(options=PipelineOptions(arguments, streaming=True))
    keyed = (
        pipeline
        | beam.Create([count])
        | "Make" >> beam.ParDo(MakeNumbers(bench, pause_s))
        | beam.WindowInto(window.FixedWindows(window_s))
        | "Key" >> beam.Map(key_number)
    )
    if before_tally is not None:
        keyed |= before_tally
    # With several outputs the name has a second part, which by default is that of the class.
    tallying = beam.ParDo(tally or Tally())
    tallying.label = "Add"
    outputs = keyed | "Tally" >> tallying.with_outputs("tallied", main="totals")
    places = (
        outputs.tallied
        | beam.Reshuffle()
        | "See" >> beam.ParDo(See(bench, pause_s))
        | "Place" >> beam.Map(place, beam.pvalue.AsIter(outputs.totals))
    )
    _ = (
        (outputs.totals, places)
        | beam.Flatten()
        | beam.io.WriteToText(str(bench.output / "part"), num_shards=1)
    )
    return str(pipeline.run()._job_id)
