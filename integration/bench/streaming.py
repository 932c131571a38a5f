#!/usr/bin/env python3
"""Measures the latency, memory and idle cost of streaming jobs, and prints tables.

It stops at the first result that is wrong.
"""

import argparse
import dataclasses
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tables import Row, print_table

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 1800
WINDOW_MS = 60_000
KEYS = 1000


@dataclasses.dataclass
class Bench:
    programs: Path
    directory: Path
    scale: float

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def run(self, workload: str, **flags: object) -> dict[str, float]:
        """Returns what the workload printed, and its `seconds`."""
        command = [str(self.programs / "streaming_workloads"), f"--workload={workload}"]
        command += ["--parallelism=2", *(f"--{name}={value}" for name, value in flags.items())]
        start = time.monotonic()
        printed = subprocess.check_output(command, text=True, timeout=TIMEOUT_S)
        figures = {name: float(value) for name, value in map(str.split, printed.splitlines())}
        return {**figures, "seconds": time.monotonic() - start}


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"{what}: expected {expected}, but got {actual}")


def bytes_read(pid: int) -> int:
    (count,) = re.findall(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())
    return int(count)


def first_window(bench: Bench) -> Iterator[Row]:
    yield ["input, MB", "read at the first window, MB", "share", "seconds"]
    source = bench.directory / "events"
    with source.open("w") as file:  # 500 a second, of which item 0 has half.
        events = range(bench.scaled(20_000_000))
        file.writelines(f"{i},{i % 2 * (i % 100_003)},{2 * i},1\n" for i in events)
    first = bench.directory / "hot-19691231T235910.000Z-19700101T000010.000Z-pane00000"
    first = first.with_name(f"{first.name}-00000-of-00001")
    flags = [f"--input={source}", f"--output={bench.directory / 'hot'}", "--parallelism=2"]

    start = time.monotonic()
    command = [str(bench.programs / "hot_items"), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            while True:
                has_appeared = first.exists()
                read, seconds = bytes_read(job.pid), time.monotonic() - start
                if has_appeared or job.poll() is not None or seconds > TIMEOUT_S:
                    break
                time.sleep(0.002)
        finally:
            job.send_signal(signal.SIGINT)
        _, errors = job.communicate()
    if not first.exists():
        raise AssertionError(f"hot_items did not write {first.name}: {errors}")
    expect("the first window", first.read_text(), f"10000,0,{(min(len(events), 5000) + 1) // 2}\n")
    size = source.stat().st_size
    yield [f"{size / 1e6:,.1f}", f"{read / 1e6:,.1f}", f"{read / size:.1%}", f"{seconds:.2f}"]


def memory(bench: Bench) -> Iterator[Row]:
    yield ["events", "panes", "peak, MiB", "seconds"]
    for events in map(bench.scaled, (10_000_000, 30_000_000, 100_000_000)):
        run = bench.run("windows", count=events)
        panes = events // WINDOW_MS * KEYS + min(events % WINDOW_MS, KEYS)
        expect("events and panes", (run["events"], run["panes"]), (events, panes))
        yield [
            f"{events:,}",
            f"{panes:,}",
            f"{run['peak_kib'] / 1024:.0f}",
            f"{run['seconds']:.1f}",
        ]


def timers(bench: Bench) -> Iterator[Row]:
    yield ["pending timers", "heartbeats", "share of a core", "peak, MiB"]
    for count in (0, bench.scaled(1_000_000)):
        run = bench.run("timers", count=count, span_ms=bench.scaled(20_000))
        expect("timers fired at the end", run["fired"], count)
        peak = f"{run['peak_kib'] / 1024:.0f}"
        yield [f"{count:,}", f"{run['beats']:.0f}", f"{run['cores']:.2%}", peak]


def idle(bench: Bench) -> Iterator[Row]:
    yield ["seconds measured", "share of a core"]
    watched = bench.directory / "watched"
    watched.mkdir()
    (watched / "lines").write_text("one\ntwo\nthree\n")
    span_ms = bench.scaled(30_000)
    run = bench.run("idle", directory=watched, span_ms=span_ms)
    expect("lines and panes", (run["events"], run["panes"]), (3, 2))
    yield [f"{span_ms / 1000:.1f}", f"{run['cores']:.2%}"]


BENCHMARKS = {each.__name__: each for each in (first_window, memory, timers, idle)}


def run_benchmarks(
    description: str, benchmarks: Mapping[str, Callable[[Bench], Iterator[Row]]]
) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", action="append", choices=benchmarks, help="may be repeated")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size and span")
    programs = os.environ.get("JOIST_BIN") or ROOT / "build" / "bin"
    parser.add_argument("--programs", type=Path, default=programs, help="by default, build/bin")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="joist-bench-") as directory:
        bench = Bench(args.programs.resolve(), Path(directory), args.scale)
        for name in args.only or benchmarks:
            print_table(name, benchmarks[name](bench))


if __name__ == "__main__":
    run_benchmarks(__doc__, BENCHMARKS)
