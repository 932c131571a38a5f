"""Runs a batch workload on a server, in worker processes, and reads what the server says of it."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import grpc
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs

from support.batch_workloads import Workload
from support.jobs import TIMEOUT_S, FinishedJob
from support.words import read_shards


def read_varint(payload: bytes) -> int:
    return sum((byte & 0x7F) << (7 * i) for i, byte in enumerate(payload))


class BatchJob:
    """Submits the workload. Its output goes into a new directory inside `directory`."""

    def __init__(
        self, programs: Path, endpoint: str, directory: Path, workload: Workload, *flags: str
    ) -> None:
        self._programs = programs
        self._endpoint = endpoint
        self._workload = workload
        self.output = Path(tempfile.mkdtemp(prefix="output-", dir=directory))
        flags = (*workload.flags, f"--output={self.output}", "--environment_type=PROCESS", *flags)
        self._id = self._call("batch_workloads", "--detach", *flags).strip()

    def _call(self, program: str, *arguments: str) -> str:
        command = [str(self._programs / program), *arguments, f"--job_endpoint={self._endpoint}"]
        return subprocess.check_output(command, text=True, timeout=TIMEOUT_S)

    def wait(self, timeout_s: float = TIMEOUT_S) -> FinishedJob:
        return FinishedJob(self._endpoint, self._id, timeout_s)

    def verify(self) -> None:
        """Waits for the job, and raises unless it wrote exactly what it should."""
        finished = self.wait()
        if finished.state != "DONE":
            raise AssertionError(f"the job ended as {finished.state}: {finished.errors}")
        for prefix, expected in self._workload.expected.items():
            lines = read_shards(self.output / prefix)
            if lines != expected:
                missing = list(Counter(expected) - Counter(lines))[:5]
                extra = list(Counter(lines) - Counter(expected))[:5]
                raise AssertionError(f"{prefix} lacks {missing} and should not have {extra}")

    def _committed_metrics(self) -> Any:
        with grpc.insecure_channel(self._endpoint) as channel:
            request = api.GetJobMetricsRequest(job_id=self._id)
            response = stubs.JobServiceStub(channel).GetJobMetrics(request, timeout=TIMEOUT_S)
        return response.metrics.committed

    def by_stage(self, name: str) -> dict[str, int]:
        """The metric joist:metric:stage:NAME of each stage, so far."""
        return {
            metric.labels["STAGE"]: read_varint(metric.payload)
            for metric in self._committed_metrics()
            if metric.urn == f"joist:metric:stage:{name}:v1"
        }

    def total(self, name: str) -> int:
        return sum(self.by_stage(name).values())

    def spilled_bytes(self) -> int:
        (metric,) = (
            m for m in self._committed_metrics() if m.urn == "joist:metric:spilled_bytes:v1"
        )
        return read_varint(metric.payload)

    def file_bytes(self) -> int:
        """What the flume workload read of its input files."""
        counters = (m for m in self._committed_metrics() if m.labels.get("NAME") == "file_bytes")
        return sum(read_varint(counter.payload) for counter in counters)

    def plan(self) -> Any:
        """The stages and rounds, as `joist explain` gives them."""
        return json.loads(self._call("joist", "explain", self._id, "--format=json"))["after"]

    def shuffled_bytes(self) -> int:
        """What the groupings received."""
        received = self.by_stage("input_bytes")
        return sum(received[s["name"]] for s in self.plan()["stages"] if s["kind"] == "grouping")
