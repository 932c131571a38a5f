"""Where Python's direct runner departs from Beam's Java runner core, Joist gives Java's result.

These are the situations of DEPARTS_FROM_JAVA in beam_suites/exclusions.py, which has the evidence.
"""

import apache_beam as beam
import pytest
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.transforms import deduplicate, trigger, window
from apache_beam.utils.timestamp import Duration


@pytest.mark.parametrize(("watermark", "copies"), [(60, 1), (60.001, 2)])
def test_a_timer_fires_only_once_the_watermark_is_past_it(watermark, copies, options, outcome):
    stream = Stream().add_elements([window.TimestampedValue("k", 0)])
    stream.advance_watermark_to(watermark).add_elements([window.TimestampedValue("k", 70)])
    with beam.Pipeline(options=options(streaming=True)) as p:
        for_a_minute = deduplicate.Deduplicate(event_time_duration=Duration(60))
        outcome.watch("kept", p | stream | for_a_minute)
    outcome.expect("kept", ["k"] * copies)


def test_a_side_input_is_ready_with_its_first_pane(options, outcome):
    stream = Stream().add_elements([window.TimestampedValue("waiting", 1)], tag="main")
    for amount in (100, 20):
        stream.add_elements([window.TimestampedValue(("k", amount), 2)], tag="side")
    with beam.Pipeline(options=options(streaming=True)) as p:
        events = p | stream
        early = beam.WindowInto(
            window.FixedWindows(5),
            trigger=trigger.AfterWatermark(early=trigger.AfterCount(1)),
            accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
        )
        sums = events["side"] | "Side" >> early | beam.CombinePerKey(sum) | beam.Values()
        main = events["main"] | "Main" >> beam.WindowInto(window.FixedWindows(5))
        outcome.watch("seen", main | beam.FlatMap(lambda _, side: side, beam.pvalue.AsList(sums)))
    outcome.expect("seen", [100])
