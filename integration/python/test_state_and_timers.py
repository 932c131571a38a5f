"""State, timers and user-defined windows, driven by Beam's Python SDK."""

import apache_beam as beam
import pytest
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.transforms import userstate, window
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp


def timed(p, pairs):
    """Elements of the key "k", from (seconds, value) pairs."""
    return (
        p
        | beam.Create(pairs)
        | beam.MapTuple(lambda seconds, value: window.TimestampedValue(("k", value), seconds))
    )


@pytest.mark.parametrize("streaming", [False, True])
def test_a_batch_flushed_at_the_end_of_its_window_reaches_the_next_grouping(
    streaming, options, outcome
):
    """GroupIntoBatches sets its timer just beyond the window's expiry."""
    with beam.Pipeline(options=options(streaming=streaming)) as p:
        sizes = (
            timed(p, [(t, t) for t in range(25)])
            | beam.WindowInto(window.FixedWindows(10))
            | beam.GroupIntoBatches(4, max_buffering_duration_secs=3600)
            | beam.GroupByKey()
            | beam.MapTuple(lambda _, batches: tuple(sorted(len(batch) for batch in batches)))
        )
        outcome.watch("sizes", sizes)
    outcome.expect("sizes", [(2, 4, 4), (2, 4, 4), (1, 4)])


class DrainInOrder(beam.DoFn):
    """Every ten seconds, emits and forgets the values before that time."""

    VALUES = userstate.OrderedListStateSpec("values", beam.coders.StrUtf8Coder())
    TICK = userstate.TimerSpec("tick", TimeDomain.WATERMARK)

    def process(
        self,
        element,
        time=beam.DoFn.TimestampParam,
        values=beam.DoFn.StateParam(VALUES),
        tick=beam.DoFn.TimerParam(TICK),
    ):
        values.add((time, element[1]))
        tick.set(0)

    @userstate.on_timer(TICK)
    def drain(
        self,
        time=beam.DoFn.TimestampParam,
        values=beam.DoFn.StateParam(VALUES),
        tick=beam.DoFn.TimerParam(TICK),
    ):
        start = Timestamp(-100)
        yield int(time), "".join(value for _, value in values.read_range(start, time))
        values.clear_range(start, time)
        if list(values.read()):
            tick.set(time + 10)


def test_an_ordered_list_is_read_and_cleared_by_range(options, outcome):
    with beam.Pipeline(options=options()) as p:
        letters = timed(p, [(25, "e"), (-1, "b"), (7, "d"), (-9, "a"), (0, "c")])
        outcome.watch("drained", letters | beam.ParDo(DrainInOrder()))
    outcome.expect("drained", [(0, "ab"), (10, "cd"), (20, ""), (30, "e")])


class Trickle(beam.DoFn):
    """Emits one buffered value an hour."""

    VALUES = userstate.BagStateSpec("values", beam.coders.VarIntCoder())
    NEXT = userstate.TimerSpec("next", TimeDomain.REAL_TIME)

    def process(
        self, element, values=beam.DoFn.StateParam(VALUES), timer=beam.DoFn.TimerParam(NEXT)
    ):
        values.add(element[1])
        timer.set(Timestamp.now() + 3600)

    @userstate.on_timer(NEXT)
    def emit(self, values=beam.DoFn.StateParam(VALUES), timer=beam.DoFn.TimerParam(NEXT)):
        first, *rest = values.read()
        values.clear()
        for value in rest:
            values.add(value)
            timer.set(Timestamp.now() + 3600)
        yield first


def test_processing_time_timers_fire_when_bounded_input_ends(options, outcome):
    with beam.Pipeline(options=options()) as p:
        outcome.watch("values", timed(p, [(0, n) for n in range(5)]) | beam.ParDo(Trickle()))
    outcome.expect("values", range(5))


class Topics(window.BoundedWindow):
    """A window that is not an interval, and that the runner cannot decode."""

    def __init__(self, letters):
        super().__init__(Timestamp(100))
        self.letters = "".join(sorted(set(letters)))

    def __eq__(self, other):
        return self.letters == other.letters

    def __hash__(self):
        return hash(self.letters)


class TopicsCoder(beam.coders.Coder):
    def encode(self, topics):
        return topics.letters.encode()

    def decode(self, encoded):
        return Topics(encoded.decode())

    def is_deterministic(self):
        return True


class SharedLetters(window.WindowFn):
    """Words that have a letter in common end up in one window."""

    def assign(self, context):
        return [Topics(context.element[1])]

    def merge(self, context):
        groups = []
        for topics in context.windows:
            touched = [g for g in groups if any(set(w.letters) & set(topics.letters) for w in g)]
            groups = [g for g in groups if g not in touched]
            groups.append([topics, *(w for g in touched for w in g)])
        for group in groups:
            if len(group) > 1:
                context.merge(group, Topics("".join(w.letters for w in group)))

    def get_window_coder(self):
        return TopicsCoder()


def one_by_one(p, pairs):
    """As timed(), but unbounded, and with each element in a bundle of its own."""
    stream = Stream()
    for seconds, value in pairs:
        stream.add_elements([window.TimestampedValue(("k", value), seconds)])
    return p | stream.advance_watermark_to_infinity()


@pytest.mark.parametrize("source", [timed, one_by_one])
def test_windows_that_only_the_sdk_understands_merge(source, options, outcome):
    with beam.Pipeline(options=options(streaming=source is one_by_one)) as p:
        groups = (
            source(p, [(1, "ab"), (2, "cd"), (3, "xy"), (4, "bc")])
            | beam.WindowInto(SharedLetters())
            | beam.GroupByKey()
            | beam.Map(lambda kv, w=beam.DoFn.WindowParam: (w.letters, tuple(sorted(kv[1]))))
        )
        outcome.watch("groups", groups)
    outcome.expect("groups", [("abcd", ("ab", "bc", "cd")), ("xy", ("xy",))])
