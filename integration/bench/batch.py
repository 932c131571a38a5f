#!/usr/bin/env python3
"""Measures the optimizer, spilling and rebalancing through `joist serve`, and prints tables.

Run it with build/venv/bin/python. It stops at the first output that is wrong.
"""

import argparse
import contextlib
import dataclasses
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tables import Row, print_table

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "integration" / "python"))
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "false"  # Or gRPC logs whenever a program is started.

from support import batch_workloads as workloads  # noqa: E402
from support.batch_jobs import BatchJob  # noqa: E402
from support.batch_workloads import Table, Workload  # noqa: E402
from support.server import Server  # noqa: E402

SERVER_FLAGS = ["--workers", "2", "--memory", "256MiB"]
JOB_TIMEOUT_S = 1800
RECORDS_PER_GB = 10_000_000  # A key of about 4 bytes, and a value of 96.


@dataclasses.dataclass
class Run:
    job: BatchJob
    seconds: float
    peak_mib: float


@dataclasses.dataclass
class Bench:
    programs: Path
    directory: Path
    scale: float
    repeat: int
    missed: list[str] = dataclasses.field(default_factory=list)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    @contextlib.contextmanager
    def run(self, workload: Workload, *flags: str) -> Iterator[Run]:
        """Runs and verifies one job on a server of its own, which lives until the block ends."""
        with tempfile.TemporaryDirectory(dir=self.directory) as scratch:
            server = Server(self.programs / "joist", Path(scratch), SERVER_FLAGS)
            try:
                start = time.monotonic()
                job = BatchJob(self.programs, server.endpoint, Path(scratch), workload, *flags)
                job.wait(JOB_TIMEOUT_S)
                seconds = time.monotonic() - start
                job.verify()
                yield Run(job, seconds, peak_mib(server.process.pid))
            finally:
                server.stop()

    @contextlib.contextmanager
    def run_repeatedly(self, workload: Workload, *flags: str) -> Iterator[Run]:
        """Gives the last job, with the median time and the highest peak of all the runs."""
        runs = []
        for _ in range(self.repeat - 1):
            with self.run(workload, *flags) as run:
                runs.append(run)
        with self.run(workload, *flags) as last:
            runs.append(last)
            seconds = statistics.median(run.seconds for run in runs)
            yield Run(last.job, seconds, max(run.peak_mib for run in runs))


def peak_mib(pid: int) -> float:
    (kib,) = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f}"


def optimizer(bench: Bench) -> Iterator[Row]:
    yield [
        "--optimizer",
        "stages",
        "rounds",
        "MB read from files",
        "MB read from stages",
        "of which shuffled",
        "seconds",
    ]
    workload = workloads.flume(bench.directory, lines=bench.scaled(2_000_000))
    for level in ("off", "fusion", "full"):
        with bench.run_repeatedly(workload, f"--optimizer={level}") as run:
            job, plan = run.job, run.job.plan()
            sizes = [job.file_bytes(), job.total("input_bytes"), job.shuffled_bytes()]
            counts = [str(len(plan["stages"])), str(len(plan["rounds"]))]
            yield [level, *counts, *map(megabytes, sizes), f"{run.seconds:.2f}"]


def expect(bench: Bench, holds: bool, goal: str) -> None:
    """The goals are for the full size. Missing one makes the exit status non-zero."""
    if bench.scale == 1 and not holds:
        bench.missed.append(goal)


def memory(bench: Bench) -> Iterator[Row]:
    yield ["workload", "MB spilled", "server's peak, MiB", "seconds"]
    gigabyte = bench.scaled(RECORDS_PER_GB)
    small, large = "group 0.5 GB", "group 5 GB"
    cases = {
        small: workloads.group(Table(gigabyte // 2, keys=gigabyte // 20)),
        large: workloads.group(Table(gigabyte * 5, keys=gigabyte // 2)),
        "one key with 1 GB, read twice": workloads.group(Table(gigabyte, keys=1), passes=2),
        "one element of 100 MB": workloads.group(Table(1, 1, bench.scaled(100_000_000 // 8))),
        "iterable side input of 1 GB": workloads.side_iterable(gigabyte),
        "map side input of 1 GB": workloads.side_map(gigabyte, stride=499),
    }
    seconds = {}
    for name, workload in cases.items():
        measure = bench.run_repeatedly if name == small else bench.run
        with measure(workload) as run:
            seconds[name] = run.seconds
            spilled = megabytes(run.job.spilled_bytes())
            expect(bench, run.peak_mib < 512, f"{name}: under 512 MiB")
            yield [name, spilled, f"{run.peak_mib:.0f}", f"{run.seconds:.2f}"]
    expect(bench, seconds[large] <= 12 * seconds[small], "ten times the data: at most 12x")
    yield ["5 GB against 0.5 GB", "", "", f"{seconds[large] / seconds[small]:.1f}x"]


def rebalancing(bench: Bench) -> Iterator[Row]:
    yield ["slow input", "seconds, off", "seconds, on", "splits", "ratio"]
    for form in ("restriction", "elements"):
        workload = workloads.slow(form, work_micros=bench.scaled(25_000))
        with bench.run(workload, "--rebalance=false") as off, bench.run_repeatedly(workload) as on:
            expect(bench, on.seconds <= 0.65 * off.seconds, f"rebalancing {form}: at most 0.65x")
            times = [f"{off.seconds:.2f}", f"{on.seconds:.2f}"]
            yield [form, *times, str(on.job.total("splits")), f"{on.seconds / off.seconds:.2f}x"]


BENCHMARKS = {each.__name__: each for each in (optimizer, memory, rebalancing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each short job")
    parser.add_argument("--temp-dir", help="on a disk with 8 GB free; by default, $TMPDIR")
    programs = os.environ.get("JOIST_BIN") or ROOT / "build" / "bin"
    parser.add_argument("--programs", type=Path, default=programs, help="by default, build/bin")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="joist-batch-", dir=args.temp_dir) as directory:
        bench = Bench(args.programs.resolve(), Path(directory), args.scale, args.repeat)
        for name in args.only or BENCHMARKS:
            print_table(name, BENCHMARKS[name](bench))
    if bench.missed:
        raise SystemExit(f"missed: {'; '.join(bench.missed)}")


if __name__ == "__main__":
    main()
