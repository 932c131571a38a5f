"""The workloads in Beam Python.

Usage: beam_peer.py WORKLOAD --input FILE --output PREFIX [pipeline options]

With `--in_cpp split` or `--in_cpp count`, the word count leaves that much to the text_service
example, at --expansion_service.
"""

import argparse
import re
import statistics
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import window
from apache_beam.utils.timestamp import Timestamp

# Named, because Beam's default runner would download Prism.
IN_PROCESS_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
WORD = re.compile(r"[A-Za-z']+")
Pair = tuple[int, int]


class Event(NamedTuple):
    user: int
    item: int
    time_ms: int
    amount: int


def parse(line: str) -> Event:
    return Event(*map(int, line.split(",")))


def stamped(value: Any, time_ms: int) -> window.TimestampedValue:
    return window.TimestampedValue(value, Timestamp(micros=time_ms * 1000))


def millis(time: Timestamp) -> int:
    return int(time.micros // 1000)


def wordcount(lines: beam.PCollection, in_cpp: str = "", service: str = "") -> beam.PCollection:
    def cpp(name: str) -> beam.PTransform:
        return beam.SchemaAwareExternalTransform(f"joist:example:{name}:v1", service)

    if in_cpp == "count":
        counts = lines | beam.Select(text=str) | cpp("count_words")
    elif in_cpp == "split":
        words = lines | beam.Map(str).with_output_types(str) | cpp("split_words")
        counts = words | beam.combiners.Count.PerElement()
    else:
        words = lines | beam.FlatMap(lambda line: WORD.findall(line)).with_output_types(str)
        counts = words | beam.combiners.Count.PerElement()
    return counts | beam.MapTuple(lambda word, count: f"{word}: {count}")


def sessions(lines: beam.PCollection) -> beam.PCollection:
    def amount_by_user(line: str) -> Any:
        event = parse(line)
        return stamped((event.user, (1, event.amount)), event.time_ms)

    def add(totals: Iterable[Pair]) -> Pair:
        count = total = 0
        for n, amount in totals:
            count += n
            total += amount
        return count, total

    def format_session(user: int, totals: Pair, w: Any = beam.DoFn.WindowParam) -> str:
        return f"{user},{millis(w.start)},{millis(w.end)},{totals[0]},{totals[1]}"

    return (
        lines
        | beam.Map(amount_by_user).with_output_types(tuple[int, Pair])
        | beam.WindowInto(window.Sessions(30 * 60))
        | beam.CombinePerKey(add)
        | beam.MapTuple(format_session)
    )


def hot_items(lines: beam.PCollection) -> beam.PCollection:
    def item_of(line: str) -> Any:
        event = parse(line)
        return stamped(event.item, event.time_ms)

    def format_best(best: Pair, w: Any = beam.DoFn.WindowParam) -> str:
        return f"{millis(w.end)},{-best[1]},{best[0]}"

    return (
        lines
        | beam.Map(item_of).with_output_types(int)
        | beam.WindowInto(window.SlidingWindows(60, 10))
        | beam.combiners.Count.PerElement()
        | beam.MapTuple(lambda item, count: (count, -item)).with_output_types(Pair)
        | beam.CombineGlobally(max).without_defaults()
        | beam.Map(format_best)
    )


def medians(lines: beam.PCollection) -> beam.PCollection:
    def amount_by_user(line: str) -> Pair:
        event = parse(line)
        return event.user, event.amount

    return (
        lines
        | beam.Map(amount_by_user)
        | beam.GroupByKey()
        | beam.MapTuple(lambda user, amounts: f"{user},{statistics.median_low(amounts)}")
    )


WORKLOADS: dict[str, Callable[..., beam.PCollection]] = {
    f.__name__: f for f in (wordcount, sessions, hot_items, medians)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--input", required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--runner", default=IN_PROCESS_RUNNER)
    parser.add_argument("--in_cpp", choices=["split", "count"])
    parser.add_argument("--expansion_service", default="localhost:8097")
    args, rest = parser.parse_known_args()
    if args.in_cpp and args.workload != "wordcount":
        parser.error("--in_cpp is only for wordcount")
    in_cpp = (args.in_cpp, args.expansion_service) if args.in_cpp else ()
    with beam.Pipeline(args.runner, PipelineOptions(rest, save_main_session=True)) as pipeline:
        lines = pipeline | beam.io.ReadFromText(args.input)
        _ = (
            WORKLOADS[args.workload](lines, *in_cpp)
            | "Unwindow" >> beam.WindowInto(window.GlobalWindows())
            | beam.io.WriteToText(args.output)
        )


if __name__ == "__main__":
    main()
