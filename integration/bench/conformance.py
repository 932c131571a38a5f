#!/usr/bin/env python3
"""Runs `joist conform` on Joist, Prism and Beam's Python job server, and prints them side by side.

Run it with build/venv/bin/python.
"""

import argparse
import collections
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tables import Row, print_table

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "integration" / "python"))
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "false"  # Or gRPC logs whenever a program is started.

from support import other_runners  # noqa: E402
from support.conformance import Report, conform  # noqa: E402
from support.server import Server  # noqa: E402

PROGRAMS = ROOT / "build" / "bin"
TIMEOUT_S = 10
OUTCOMES = ["passed", "wrong result", "refused", "timed out", "aborted"]

Starter = Callable[[Path], contextlib.AbstractContextManager[str]]


@contextlib.contextmanager
def joist(directory: Path) -> Iterator[str]:
    server = Server(PROGRAMS / "joist", directory)
    try:
        yield server.endpoint
    finally:
        server.stop()


RUNNERS: dict[str, Starter] = {
    "Joist": joist,
    "Prism": other_runners.prism,
    "Python": other_runners.python_job_server,
}


def run_cases(start: Starter, names: list[str]) -> Report:
    """Starts the server anew after a case that ended it or left a job hanging in it."""
    report = Report(status=0, text="", cases={})
    pending = collections.deque(names)
    while pending:
        with tempfile.TemporaryDirectory() as temp, start(Path(temp)) as endpoint:
            while pending:
                name = pending.popleft()
                flags = [f"--filter={name}", f"--timeout={TIMEOUT_S}"]
                report.cases |= conform(PROGRAMS, Path(temp), endpoint, *flags).cases
                if report.cases[name]["outcome"] in ("aborted", "timed out"):
                    break
    return report


def summarize(outcomes: list[str]) -> str:
    counts = collections.Counter(outcomes)
    others = [f"{counts[outcome]} {outcome}" for outcome in OUTCOMES[1:] if counts[outcome]]
    return f"{counts['passed']} ({', '.join(others)})" if others else str(counts["passed"])


def by_group(names: list[str], reports: dict[str, Report]) -> Iterator[Row]:
    yield ["Group", "Cases", *reports]
    groups = collections.defaultdict(list)
    for name in names:
        groups[name.split("/")[0]].append(name)
    for group, members in [*groups.items(), ("all", names)]:
        columns = [
            [report.cases[name]["outcome"] for name in members] for report in reports.values()
        ]
        yield [group, str(len(members)), *map(summarize, columns)]


def not_passed(report: Report) -> Iterator[Row]:
    yield ["Case", "Outcome"]
    for name, reason in report.not_passed().items():
        yield [name, " ".join(reason.split()).replace("|", "\\|")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", action="append", choices=RUNNERS, help="by default, all")
    parser.add_argument("--filter", action="append", default=[], help="as for `joist conform`")
    flags = parser.parse_args()

    filters = [f"--filter={text}" for text in flags.filter]
    command = [str(PROGRAMS / "joist"), "conform", "--list", *filters]
    names = subprocess.check_output(command, text=True).split()
    reports = {runner: run_cases(RUNNERS[runner], names) for runner in flags.runner or RUNNERS}
    print_table("Cases passed", by_group(names, reports))
    for runner, report in reports.items():
        print_table(f"Not passed on {runner}", not_passed(report))


if __name__ == "__main__":
    main()
