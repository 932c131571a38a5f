#!/usr/bin/env python3
"""Measures the latency of durable jobs and the time that one takes to resume, and prints tables.

It stops at the first result that is wrong.
"""

import itertools
import os
import re
import select
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from streaming import TIMEOUT_S, Bench, expect, run_benchmarks
from tables import Row

RECORDS_PER_SECOND = 10_000
BYTES_PER_KEY = 10_000


def command_for(bench: Bench, workload: str, count: int, *flags: str) -> list[str]:
    """The source is one ordered sequence, so it is not split."""
    program = str(bench.programs / "durable_workloads")
    return [program, f"--workload={workload}", f"--count={count}", "--rebalance=false", *flags]


def fsync(bench: Bench) -> Iterator[Row]:
    yield ["appends of 4 kB", "median sync, ms", "p95, ms"]
    times = []
    with (bench.directory / "synced").open("wb", buffering=0) as file:
        for _ in range(max(20, round(1000 * bench.scale))):
            file.write(bytes(4096))
            start = time.perf_counter()
            os.fdatasync(file.fileno())
            times.append((time.perf_counter() - start) * 1000)
    p95 = statistics.quantiles(times, n=20)[-1]
    yield [f"{len(times):,}", f"{statistics.median(times):.2f}", f"{p95:.2f}"]


def latency(bench: Bench) -> Iterator[Row]:
    yield ["productions", "parallelism", "records", "median, ms", "p95, ms", "p99, ms"]
    count = round(20 * RECORDS_PER_SECOND * bench.scale)
    for parallelism, name in itertools.product((1, 2), ("strong", "weak", "not durable")):
        command = command_for(bench, "latency", count, f"--parallelism={parallelism}")
        if name != "not durable":
            command += [f"--state_dir={bench.directory / name}", f"--productions={name}"]
        printed = subprocess.check_output(command, text=True, timeout=TIMEOUT_S)
        figures = {key: int(value) for key, value in map(str.split, printed.splitlines())}
        expect("records", figures["records"], count)
        times = [f"{figures[f'p{percent}_us'] / 1000:.2f}" for percent in (50, 95, 99)]
        yield [name, str(parallelism), f"{count:,}", *times]


def run_until_checked(command: list[str], reports: int) -> tuple[int, float, float]:
    """Kills the job after that many thousand checks of its state.

    Returns how many values it had stored, the seconds that it ran, and its peak memory in MiB.
    """
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as job:
        assert job.stdout is not None
        try:
            for _ in range(reports):
                is_ready = select.select([job.stdout], [], [], TIMEOUT_S)[0]
                line = job.stdout.readline() if is_ready else b""
                expect("a report of checked state", line[:7], b"stored ")
            seconds = time.monotonic() - start
            (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())
        finally:
            job.kill()
    return int(line.split()[1]), seconds, int(peak) / 1024


def resume(bench: Bench) -> Iterator[Row]:
    yield ["state, MB", "on disk, MB", "peak while storing, MiB", "seconds to resume"]
    keys = round(100_000 * bench.scale)
    directory = bench.directory / "state"
    command = command_for(bench, "state", keys, f"--state_dir={directory}", "--parallelism=2")
    stored, _, peak = run_until_checked(command, reports=5)
    expect("values stored", stored, keys)
    size = sum(path.stat().st_size for path in directory.rglob("*"))

    stored, seconds, _ = run_until_checked(command, reports=1)
    expect("values stored again", stored, 0)
    yield [
        f"{keys * BYTES_PER_KEY / 1e6:,.0f}",
        f"{size / 1e6:,.0f}",
        f"{peak:.0f}",
        f"{seconds:.2f}",
    ]


BENCHMARKS = {each.__name__: each for each in (fsync, latency, resume)}


if __name__ == "__main__":
    run_benchmarks(__doc__, BENCHMARKS)
