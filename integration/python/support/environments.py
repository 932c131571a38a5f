"""Submits a trivial pipeline in a given environment, to see how its workers start or fail to."""

import json
from pathlib import Path
from typing import Any

import apache_beam as beam
import grpc
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs
from apache_beam.runners.portability.portable_runner import JobServiceHandle, PortableRunner

from support.jobs import FinishedJob
from support.server import Server


def write_script(path: Path, body: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return path


def process_flags(command: Path) -> list[str]:
    config = json.dumps({"command": str(command)})
    return ["--environment_type=PROCESS", f"--environment_config={config}"]


def boot_flags(programs: Path) -> list[str]:
    return process_flags(programs / "joist-boot")


def pipeline_in(environment: Any) -> Any:
    pipeline = beam.Pipeline(runner=PortableRunner())
    _ = pipeline | beam.Impulse() | "Work" >> beam.Map(repr)
    return pipeline.to_runner_api(default_environment=environment)


def run(server: Server, pipeline: Any, *flags: str) -> FinishedJob:
    with grpc.insecure_channel(server.endpoint) as channel:
        handle = JobServiceHandle(stubs.JobServiceStub(channel), PipelineOptions(list(flags)))
        job_id, _, _ = handle.submit(pipeline)
    return FinishedJob(server.endpoint, job_id)


def refusal(server: Server, pipeline: Any, *flags: str) -> str:
    with pytest.raises(grpc.RpcError) as caught:
        run(server, pipeline, *flags)
    return str(caught.value.details())


def failure(server: Server, pipeline: Any, *flags: str) -> str:
    job = run(server, pipeline, *flags)
    assert job.state == "FAILED"
    return job.errors[0]
