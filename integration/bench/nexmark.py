#!/usr/bin/env python3
"""Measures the Nexmark queries on Joist, and five of them on Flink too. Prints tables.

It stops at the first result that is wrong. nexmark/README.md describes the method.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import run
from tables import Row, print_table

TIMEOUT_S = 900
FLINK_HOME = Path(os.environ.get("FLINK_HOME") or run.HERE.parents[1] / "build" / "flink")
START_UP_EVENTS = 1000


@dataclasses.dataclass
class Query:
    name: str
    millions: int  # Of events.
    millions_beside_flink: int = 0


QUERIES = [
    Query("pass through", 10),
    Query("currency conversion", 40),
    Query("selection", 40),
    Query("local item suggestion", 20, 150),
    Query("average price by category", 5),
    Query("hot items", 20, 60),
    Query("average price by seller", 5),
    Query("highest bid", 40, 80),
    Query("monitor new users", 20, 150),
    Query("winning bids", 5),
    Query("log to sharded files", 3),
    Query("user sessions", 10, 25),
    Query("processing-time windows", 20),
]


@dataclasses.dataclass
class Outcome:
    results: int
    checksum: int
    wall_s: float
    cpu_s: float


def median_run(args: argparse.Namespace, command: list[str], expected: Outcome | None) -> Outcome:
    """Each run starts in an empty directory, and must have the results of `expected`."""
    outcomes = []
    for _ in range(args.repeat if expected else 1):
        with tempfile.TemporaryDirectory(dir=args.cache) as empty:
            printed = subprocess.check_output(command, cwd=empty, text=True, timeout=TIMEOUT_S)
        got = Outcome(**json.loads(printed.splitlines()[-1]))
        if expected and (got.results, got.checksum) != (expected.results, expected.checksum):
            sys.exit(f"{command} gave {got}, but the results must be those of {expected}")
        outcomes.append(got)
    return sorted(outcomes, key=lambda outcome: outcome.wall_s)[len(outcomes) // 2]


def joist(args: argparse.Namespace, query: int, events: int, *flags: str) -> list[str]:
    command = [str(run.JOIST_BIN / "nexmark"), f"--query={query}", f"--events={events}"]
    return [*command, f"--seed={args.seed}", f"--parallelism={args.cores}", "--log_dir=.", *flags]


def flink(args: argparse.Namespace, query: int, events: int) -> list[str]:
    java = run.build_java(args.cache, "nexmark.Main", FLINK_HOME / "lib")
    return [*java, *map(str, [query, events, args.seed, args.cores])]


def naive(args: argparse.Namespace, query: int, events: int) -> Outcome:
    return median_run(args, joist(args, query, events, "--naive"), expected=None)


def rate(args: argparse.Namespace, events: int, seconds: float) -> str:
    return f"{events / seconds / args.cores / 1e6:.2f}"


def all_queries(args: argparse.Namespace) -> Iterator[Row]:
    yield ["query", "events", "results", "batch, M/s per core", "streaming, M/s per core"]
    for number in args.queries:
        query = QUERIES[number]
        events = args.events or query.millions * 10**6
        expected = naive(args, number, events)
        if expected.results == 0:
            sys.exit(f"query {number} has no results to check: raise --events")
        runs = [
            median_run(args, joist(args, number, events, *flags), expected)
            for flags in ([], ["--stream"])
        ]
        rates = [rate(args, events, outcome.wall_s) for outcome in runs]
        yield [f"{number}, {query.name}", f"{events:,}", f"{expected.results:,}", *rates]


def beside_flink(args: argparse.Namespace) -> Iterator[Row]:
    """Flink's start-up, which is the whole of a run with few events, is not counted against it."""
    yield [
        *("query", "events", "Joist, s", "Flink, s", "of which start-up"),
        *("Flink / Joist, without it", "the same in CPU time"),
    ]
    start_up = None
    for number in args.queries:
        query = QUERIES[number]
        if not query.millions_beside_flink:
            continue
        start_up = start_up or median_run(
            args, flink(args, number, START_UP_EVENTS), naive(args, number, START_UP_EVENTS)
        )
        events = args.events or query.millions_beside_flink * 10**6
        expected = naive(args, number, events)
        ours = median_run(args, joist(args, number, events, "--stream"), expected)
        theirs = median_run(args, flink(args, number, events), expected)
        yield [
            *(f"{number}, {query.name}", f"{events:,}"),
            *(f"{outcome.wall_s:.2f}" for outcome in (ours, theirs, start_up)),
            f"{(theirs.wall_s - start_up.wall_s) / ours.wall_s:.1f}x",
            f"{(theirs.cpu_s - start_up.cpu_s) / ours.cpu_s:.1f}x",
        ]


TABLES = {"queries": all_queries, "flink": beside_flink}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    numbers = list(range(len(QUERIES)))
    add = parser.add_argument
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES), help="what to measure")
    add("--queries", nargs="+", type=int, choices=numbers, default=numbers, help="which")
    add("--events", type=int, help="how many each query gets, in place of its own number")
    add("--seed", type=int, default=1, help="seed of the events")
    add("--cores", type=int, default=len(os.sched_getaffinity(0)), help="the parallelism")
    add("--repeat", type=int, default=1, help="report the median of this many runs")
    add("--cache", type=Path, default=run.CACHE, help="where builds and outputs go")
    args = parser.parse_args()
    if args.repeat < 1 or args.cores < 1:
        parser.error("--repeat and --cores must be positive")
    args.cache = args.cache.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    for name in args.tables:
        print_table(name, TABLES[name](args))


if __name__ == "__main__":
    main()
