"""Plays the trigger transcripts of the installed Beam package through the server.

A transcript alternates inputs and watermarks with the panes that each must cause. A TestStream
sends a marker before every step, and the runner finishes all it can between events, so a stateful
DoFn that sees both markers and panes knows which step caused each pane.
"""

import json
from pathlib import Path

import apache_beam as beam
import pytest
import yaml
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.transforms import trigger_test, userstate, window
from apache_beam.utils.windowed_value import PaneInfoTiming

TRANSCRIPTS = Path(beam.__file__).parent / "testing" / "data" / "trigger_transcripts.yaml"
ALL = list(yaml.safe_load_all(TRANSCRIPTS.read_text()))


def reason_to_leave_out(spec):
    if "error" in spec:
        return "deliberately wrong"
    if spec.get("timestamp_combiner") == "OUTPUT_AT_EARLIEST_TRANSFORMED":
        return "not in the protos"
    return None


def test_only_the_known_transcripts_are_left_out():
    left_out = [(spec["name"], reason_to_leave_out(spec)) for spec in ALL]
    assert [pair for pair in left_out if pair[1]] == [
        ("timestamp_combiner_custom_timestamping_earliest", "not in the protos"),
        ("bad_output", "deliberately wrong"),
        ("bad_expected_values", "deliberately wrong"),
        ("bad_expected_window", "deliberately wrong"),
        ("missing_output", "deliberately wrong"),
        ("missing_output_at_end", "deliberately wrong"),
    ]


def parse(spec):
    """The transcript's WindowInto, and its steps as (action, argument, expected panes)."""
    parsed = []

    class Parser(trigger_test.TranscriptTest):
        def _execute(self, *arguments):
            parsed.extend(arguments)

    Parser()._run_log(spec)
    window_fn, trigger, accumulation, combiner, lateness, lines, _ = parsed
    steps = []
    for action, argument in lines:
        if action == "expect":
            steps[-1][2].extend(argument)
        elif action != "state":  # That describes the insides of Beam's own driver.
            steps.append((action, argument, []))
    return beam.WindowInto(window_fn, trigger, accumulation, combiner, lateness), steps


def stream_of(steps):
    stream = Stream()
    for number, (action, argument, _) in enumerate(steps):
        stream.add_elements([("step", number)])
        if action == "input":
            stream.add_elements([window.TimestampedValue(("value", t), t) for t in argument])
        else:
            assert action == "watermark"
            stream.advance_watermark_to(argument)
    return stream.add_elements([("step", len(steps))]).advance_watermark_to_infinity()


def describe(
    group, span=beam.DoFn.WindowParam, time=beam.DoFn.TimestampParam, pane=beam.DoFn.PaneInfoParam
):
    description = {
        "window": [int(span.start), int(span.max_timestamp())],
        "values": sorted(group[1]),
        "timestamp": int(time),
        "index": pane.index,
        "nonspeculative_index": pane.nonspeculative_index,
        "early": pane.timing == PaneInfoTiming.EARLY,
        "late": pane.timing == PaneInfoTiming.LATE,
        "final": pane.is_last,
    }
    return "pane", json.dumps(description)


class PairWithStep(beam.DoFn):
    STEP = userstate.ReadModifyWriteStateSpec("step", beam.coders.VarIntCoder())

    def process(self, element, step=beam.DoFn.StateParam(STEP)):
        kind, content = element[1]
        if kind == "step":
            step.write(content)
        else:
            yield step.read(), content


class Concatenate(beam.CombineFn):
    def create_accumulator(self):
        return []

    def add_input(self, values, value):
        return [*values, value]

    def merge_accumulators(self, accumulators):
        return [value for values in accumulators for value in values]

    def extract_output(self, values):
        return values


AGGREGATIONS = {"group": beam.GroupByKey, "combine": lambda: beam.CombinePerKey(Concatenate())}


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize(
    "spec", [spec for spec in ALL if not reason_to_leave_out(spec)], ids=lambda spec: spec["name"]
)
def test_each_step_causes_the_panes_of_the_transcript(spec, aggregation, options, outcome):
    window_into, steps = parse(spec)
    with beam.Pipeline(options=options("--allow_unsafe_triggers", streaming=True)) as p:
        events = p | stream_of(steps)
        markers = events | "Markers" >> beam.Filter(lambda event: event[0] == "step")
        panes = (
            events
            | "Values" >> beam.Filter(lambda event: event[0] == "value")
            | window_into
            | AGGREGATIONS[aggregation]()
            | beam.Map(describe)
            | "Global" >> beam.WindowInto(window.GlobalWindows())
        )
        both = (markers, panes) | beam.Flatten() | beam.WithKeys("all")
        outcome.watch("panes", both | beam.ParDo(PairWithStep()))

    for number, (action, argument, expected) in enumerate(steps):
        actual = [json.loads(pane) for step, pane in outcome.rows("panes") if step == number]
        context = f"after {action} {argument}: {actual}"
        assert len(actual) == len(expected), context
        for wanted in expected:
            assert any(wanted.items() <= pane.items() for pane in actual), context
