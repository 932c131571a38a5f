#!/usr/bin/env python3
"""Times Beam Python pipelines on Joist and on Beam's own local runners.

Run it with build/venv/bin/python. It stops at the first output that differs from the floor's.
"""

import argparse
import contextlib
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import run
from tables import Row, print_table

sys.path.insert(0, str(run.HERE.parent / "python"))
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "false"  # Or gRPC logs whenever a program is started.

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.runners.portability import portable_runner

from support import other_runners
from support.server import Server
from support.services import joist_service

# As run.py's --scale, where 1 is 500 MB of text and 20M events.
SCALES = {"wordcount": 0.03, "sessions": 0.002, "hot_items": 0.0006, "medians": 0.045}
NO_PIP_FREEZE = "--experiments=disable_logging_submission_environment"


def portable(endpoint: str, environment: str) -> list[str]:
    flags = [f"--job_endpoint={endpoint}", f"--environment_type={environment}", NO_PIP_FREEZE]
    return ["--runner=PortableRunner", *flags]


@contextlib.contextmanager
def joist() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--workers", "2", "--without-docker"]
        server = Server(run.JOIST_BIN / "joist", Path(directory), flags)
        try:
            yield server.endpoint
        finally:
            server.stop()


def time_client(command: list[str], expected: str, timeout_s: float) -> float:
    """The seconds from the client's start to its exit, or infinity if it runs out of time."""
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "out")
        start = time.monotonic()
        try:
            result = subprocess.run(
                [*command, f"--output={output}"], capture_output=True, timeout=timeout_s
            )
        except subprocess.TimeoutExpired:
            return math.inf
        seconds = time.monotonic() - start
        if result.returncode != 0 or run.sorted_digest(output) != expected:
            sys.exit(f"{command} failed, or its output differs:\n{result.stderr.decode()}")
    return seconds


def time_on_joist(client: list[str], expected: str, timeout_s: float) -> float:
    with joist() as endpoint:
        return time_client([*client, *portable(endpoint, "DOCKER")], expected, timeout_s)


def time_everywhere(client: list[str], expected: str, timeout_s: float) -> list[float]:
    """On Joist, the direct runner and Prism, each with a new server that runs alone."""
    on_joist = time_on_joist(client, expected, timeout_s)
    direct = time_client(client, expected, timeout_s)  # beam_peer.py defaults to FnApiRunner.
    with tempfile.TemporaryDirectory() as logs, other_runners.prism(Path(logs)) as endpoint:
        on_prism = time_client([*client, *portable(endpoint, "LOOPBACK")], expected, timeout_s)
    return [on_joist, direct, on_prism]


def floor_digest(workload: str, data: Path, cache: Path) -> str:
    floor = run.build_cxx(cache, run.HERE / "floor" / f"{workload}.cc")
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "out")
        subprocess.run([floor, "--input", data, "--output", output], check=True)
        return run.sorted_digest(output)


def prepare(workload: str, args: argparse.Namespace) -> tuple[list[str], str]:
    """Makes the workload's input. Returns the client's command, and its output's right digest."""
    data = run.generate(args.cache, run.WORKLOADS[workload], SCALES[workload] * args.size, 1)
    client = [sys.executable, str(run.HERE / "peers/beam_peer.py"), workload, f"--input={data}"]
    return client, floor_digest(workload, data, args.cache)


def workload_rows(args: argparse.Namespace) -> Iterator[Row]:
    yield ["workload", "Joist s", "direct s", "Prism s", "direct / Joist", "Prism / Joist"]
    for workload in args.workloads:
        client, expected = prepare(workload, args)
        rounds = [time_everywhere(client, expected, args.timeout) for _ in range(args.repeat)]
        seconds = [statistics.median(times) for times in zip(*rounds, strict=True)]
        ratios = [other / seconds[0] for other in seconds[1:]]
        yield [workload, *(f"{figure:.2f}" for figure in [*seconds, *ratios])]


def tokenizer_rows(args: argparse.Namespace) -> Iterator[Row]:
    yield ["word count, with in C++", "Joist s", "pure Python / this"]
    client, expected = prepare("wordcount", args)
    with joist_service(run.JOIST_BIN / "text_service", "--listen=127.0.0.1:0") as service:
        calling = [*client, f"--expansion_service={service}"]
        variants = {
            "nothing": client,
            "the tokenizer": [*calling, "--in_cpp=split"],
            "the tokenizer and the counting": [*calling, "--in_cpp=count"],
        }
        rounds = [
            [time_on_joist(command, expected, args.timeout) for command in variants.values()]
            for _ in range(args.repeat)
        ]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(variants, medians, strict=True):
        yield [name, f"{seconds:.2f}", f"{medians[0] / seconds:.2f}"]


def time_trivial_job(endpoint: str) -> tuple[float, float]:
    """The seconds until DONE: from the client's submit(), and from its call of Run."""
    options = PipelineOptions(portable(endpoint, "LOOPBACK"))
    runner = portable_runner.PortableRunner()
    pipeline = beam.Pipeline(runner, options)
    _ = pipeline | beam.Create([1, 2, 3]) | beam.Map(lambda n: n + 1)
    proto = pipeline.to_runner_api(default_environment=runner.default_environment(options))
    stop_workers = runner.start_and_replace_loopback_environments(proto, options)
    service = runner.create_job_service(options)

    submitted = time.monotonic()
    prepared = service.prepare(proto)
    service.stage(proto, prepared.artifact_staging_endpoint.url, prepared.staging_session_token)
    staged = time.monotonic()
    _, _, states = service.run(prepared.preparation_id)
    final = next(event.state for event in states if event.state in portable_runner.TERMINAL_STATES)
    ended = time.monotonic()

    for stop in stop_workers:
        stop()
    if final != api.JobState.DONE:
        sys.exit(f"the trivial job on {endpoint} ended as {api.JobState.Enum.Name(final)}")
    return ended - submitted, ended - staged


def trivial_rows(args: argparse.Namespace) -> Iterator[Row]:
    yield ["to DONE from", "Joist ms", "Python job server ms", "Joist / Python job server"]
    with (
        tempfile.TemporaryDirectory() as files,
        joist() as on_joist,
        other_runners.python_job_server(Path(files)) as on_python,
    ):
        rounds = [[*map(time_trivial_job, (on_joist, on_python))] for _ in range(args.jobs + 1)]
    for part, start in enumerate(["submit", "Run"]):
        ours, theirs = (statistics.median(r[server][part] for r in rounds[1:]) for server in (0, 1))
        yield [start, f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{ours / theirs:.2f}"]


TABLES = {"workloads": workload_rows, "tokenizer": tokenizer_rows, "trivial": trivial_rows}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES), help="what to measure")
    add("--workloads", nargs="+", choices=run.WORKLOADS, default=list(run.WORKLOADS), help="which")
    add("--size", type=float, default=1.0, help="multiplies the size of every input")
    add("--timeout", type=float, default=600, help="seconds after which a run counts as inf")
    add("--repeat", type=int, default=3, help="report the median of this many runs")
    add("--jobs", type=int, default=30, help="trivial jobs on each server, after one to warm it")
    add("--cache", type=Path, default=run.CACHE, help="where builds and inputs go")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    os.environ["JOIST_PYTHON"] = sys.executable
    for name in args.tables:
        print_table(name, TABLES[name](args))


if __name__ == "__main__":
    main()
