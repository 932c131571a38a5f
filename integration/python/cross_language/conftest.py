"""Expansion services of all three SDKs."""

import subprocess
from concurrent import futures

import grpc
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import (
    beam_artifact_api_pb2_grpc,
    beam_expansion_api_pb2_grpc,
    beam_fn_api_pb2_grpc,
)
from apache_beam.runners.portability.expansion_service import ExpansionServiceServicer
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer
from apache_beam.transforms.fully_qualified_named_transform import FullyQualifiedNamedTransform

from cross_language import python_transforms
from support import other_runners
from support.services import java_service_command, joist_service


@pytest.fixture(scope="session")
def text_service(programs):
    with joist_service(programs / "text_service", "--listen=127.0.0.1:0") as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def cpp_service(programs):
    with joist_service(programs / "cross_language_cases", "--listen=127.0.0.1:0") as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def python_service():
    """Beam's servicers for expansion, artifacts and workers, inside this process."""
    server = grpc.server(futures.ThreadPoolExecutor(8))
    endpoint = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    flags = ["--environment_type=EXTERNAL", f"--environment_config={endpoint}"]
    flags += ["--sdk_location=container", "--experiments=disable_logging_submission_environment"]
    expansion = ExpansionServiceServicer(PipelineOptions(flags))
    beam_expansion_api_pb2_grpc.add_ExpansionServiceServicer_to_server(expansion, server)
    beam_artifact_api_pb2_grpc.add_ArtifactRetrievalServiceServicer_to_server(
        expansion.artifact_service(), server
    )
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(
        BeamFnExternalWorkerPoolServicer(), server
    )
    server.start()
    with FullyQualifiedNamedTransform.with_filter(f"{python_transforms.__name__}.*"):
        yield endpoint
    server.stop(None).wait()


@pytest.fixture(scope="session")
def java_service(tmp_path_factory):
    """Beam's own program, which also runs the workers."""
    log = tmp_path_factory.mktemp("java") / "service.log"
    flag = "--alsoStartLoopbackWorker=true"
    with other_runners.serve(lambda port: [*java_service_command(port), flag], log) as endpoint:
        yield endpoint


@pytest.fixture
def run_case(programs):
    """Runs a pipeline of integration/cpp/cross_language: run_case("by_urn", python=endpoint)."""

    def run(case, **flags):
        command = [programs / "cross_language_cases", f"--case={case}"]
        command += [f"--{name}={value}" for name, value in flags.items()]
        return subprocess.run(command, capture_output=True, text=True, timeout=150)

    return run
