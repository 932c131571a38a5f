"""The Job API, one call at a time, and the smallest pipelines to send it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import grpc
import pytest
from apache_beam.portability.api import beam_artifact_api_pb2_grpc as artifact_stubs
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.runners.portability import artifact_service
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.transforms import environments

from support.jobs import TIMEOUT_S, FinishedJob
from support.server import Server

Message = Any  # Beam's protos have no annotations.
JOB_SERVICE = "org.apache.beam.model.job_management.v1.JobService"


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.channel = grpc.insecure_channel(server.endpoint)
        self.service = stubs.JobServiceStub(self.channel)

    def prepare(self, pipeline: Message, **options: object) -> Message:
        request = api.PrepareJobRequest(pipeline=pipeline, job_name="a test")
        request.pipeline_options.update({f"beam:option:{k}:v1": v for k, v in options.items()})
        return self.service.Prepare(request)

    def stage(self, prepared: Message) -> None:
        assert prepared.artifact_staging_endpoint.url == self.server.endpoint
        artifact_service.offer_artifacts(
            artifact_stubs.ArtifactStagingServiceStub(self.channel),
            artifact_service.ArtifactRetrievalService(
                artifact_service.BeamFilesystemHandler(None).file_reader
            ),
            prepared.staging_session_token,
        )

    def run(self, prepared: Message) -> str:
        request = api.RunJobRequest(preparation_id=prepared.preparation_id)
        return str(self.service.Run(request).job_id)

    def submit(self, pipeline: Message, **options: object) -> str:
        prepared = self.prepare(pipeline, **options)
        self.stage(prepared)
        return self.run(prepared)

    def finish(self, job_id: str) -> FinishedJob:
        return FinishedJob(self.server.endpoint, job_id)

    def states(self, job_id: str) -> Iterator[int]:
        request = api.GetJobStateRequest(job_id=job_id)
        return (event.state for event in self.service.GetStateStream(request, timeout=TIMEOUT_S))

    def events(self, job_id: str) -> Iterator[Message]:
        request = api.JobMessagesRequest(job_id=job_id)
        stream: Iterator[Message] = self.service.GetMessageStream(request, timeout=TIMEOUT_S)
        return stream

    def texts(self, job_id: str, importance: int) -> Iterator[str]:
        messages = (event.message_response for event in self.events(job_id))
        return (message.message_text for message in messages if message.importance == importance)

    def await_worker_output(self, job_id: str) -> str:
        return next(self.texts(job_id, api.JobMessage.JOB_MESSAGE_DETAILED))

    def cancel(self, job_id: str) -> int:
        return int(self.service.Cancel(api.CancelJobRequest(job_id=job_id)).state)


@contextlib.contextmanager
def refused(code: grpc.StatusCode, text: str = "") -> Iterator[None]:
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == code
    assert text in caught.value.details()


def pipeline_of(*names: str, environment: object = None) -> Message:
    """An Impulse, then one Map for each name. With no name it needs no worker."""
    pipeline = beam.Pipeline(runner=PortableRunner())
    values = pipeline | beam.Impulse()
    for name in names:
        values |= name >> beam.Map(repr)
    environment = environment or environments.ProcessEnvironment("false")
    return pipeline.to_runner_api(default_environment=environment)


def pipeline_in(command: Path | str, *dependencies: Message) -> Message:
    environment = environments.ProcessEnvironment(str(command), artifacts=list(dependencies))
    return pipeline_of("Work", environment=environment)


def file_artifact(path: Path, role: str = "beam:artifact:role:staging_to:v1") -> Message:
    return model.ArtifactInformation(
        type_urn="beam:artifact:type:file:v1",
        type_payload=model.ArtifactFilePayload(path=str(path)).SerializeToString(),
        role_urn=role,
    )


def transform_named(pipeline: Message, name: str) -> Message:
    (found,) = (t for t in pipeline.components.transforms.values() if t.unique_name == name)
    return found


def long_pipeline(length: int, command: Path | str = "false") -> Message:
    """An Impulse, then a chain of Maps from "Step 0" on. Beam itself would take minutes."""
    pipeline = pipeline_in(command)
    components = pipeline.components
    work = transform_named(pipeline, "Work")
    (root,) = (components.transforms[id] for id in pipeline.root_transform_ids)
    (last,) = work.outputs.values()
    collection = components.pcollections[last]
    for number in range(length):
        name = f"Step {number}"
        components.pcollections[f"{name}.out"].CopyFrom(collection)
        components.transforms[name].CopyFrom(
            model.PTransform(
                unique_name=name,
                spec=work.spec,
                environment_id=work.environment_id,
                inputs={"0": last},
                outputs={"None": f"{name}.out"},
            )
        )
        root.subtransforms.append(name)
        last = f"{name}.out"
    return pipeline
