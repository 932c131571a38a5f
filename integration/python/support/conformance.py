"""Runs `joist conform`, and stands in for job servers that misbehave."""

import contextlib
import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs

TIMEOUT_S = 1200


@dataclass
class Report:
    status: int
    text: str
    cases: dict[str, dict[str, Any]]  # By name, from the JSON report.

    def outcomes(self) -> dict[str, str]:
        return {name: case["outcome"] for name, case in self.cases.items()}

    def not_passed(self) -> dict[str, str]:
        return {
            name: f"{case['outcome']}: {case['detail']}"
            for name, case in self.cases.items()
            if case["outcome"] != "passed"
        }


def conform(programs: Path, directory: Path, endpoint: str, *flags: str | Path) -> Report:
    """Runs the kit on the server at `endpoint`, with its JSON report in `directory`."""
    path = directory / "report.json"
    command = [programs / "joist", "conform", "--job_endpoint", endpoint, "--json", path, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert result.returncode in (0, 1), result.stderr
    cases = {case["name"]: case for case in json.loads(path.read_text())["cases"]}
    return Report(result.returncode, result.stdout, cases)


class FakeRunner(stubs.JobServiceServicer):  # type: ignore[misc]
    """A job server that runs nothing. `conduct` says, by a job's name, what it does instead:

    "succeed", "reject", "fail", "hang" (also on Cancel), or "vanish".
    """

    ERROR = 'no <such> "transform" & \x1b[31m no \u00e9'

    def __init__(self, conduct: Callable[[str], str]) -> None:
        self.conduct = conduct
        self.submitted: list[Any] = []
        self.cancelled: list[str] = []
        self.is_hanging = threading.Event()
        self.server = grpc.server(ThreadPoolExecutor(4))
        stubs.add_JobServiceServicer_to_server(self, self.server)
        self.endpoint = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def Prepare(self, request: Any, context: Any) -> Any:  # noqa: N802
        self.submitted.append(request)
        if self.conduct(request.job_name) == "reject":
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "not on this runner")
        return api.PrepareJobResponse(preparation_id=request.job_name)

    def Run(self, request: Any, context: Any) -> Any:  # noqa: N802
        return api.RunJobResponse(job_id=request.preparation_id)

    def GetMessageStream(self, request: Any, context: Any) -> Iterator[Any]:  # noqa: N802
        conduct = self.conduct(request.job_id)
        if conduct in ("hang", "vanish"):
            has_ended = threading.Event()
            context.add_callback(has_ended.set)
            if conduct == "vanish":
                self.server.stop(grace=None)
            self.is_hanging.set()
            has_ended.wait(TIMEOUT_S)
            return
        if conduct == "fail":
            error = api.JobMessage(importance="JOB_MESSAGE_ERROR", message_text=self.ERROR)
            yield api.JobMessagesResponse(message_response=error)
        state = api.JobStateEvent(state="FAILED" if conduct == "fail" else "DONE")
        yield api.JobMessagesResponse(state_response=state)

    def Cancel(self, request: Any, context: Any) -> Any:  # noqa: N802
        self.cancelled.append(request.job_id)
        return api.CancelJobResponse(state="CANCELLING")

    def GetJobMetrics(self, request: Any, context: Any) -> Any:  # noqa: N802
        return api.GetJobMetricsResponse()


@contextlib.contextmanager
def fake_runner(conduct: Callable[[str], str]) -> Iterator[FakeRunner]:
    runner = FakeRunner(conduct)
    runner.server.start()
    try:
        yield runner
    finally:
        runner.server.stop(grace=None).wait()
