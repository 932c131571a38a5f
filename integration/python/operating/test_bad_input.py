"""Whatever a client or a worker sends, a server with little memory answers, and serves on."""

import resource
import sys
import time
from pathlib import Path

import apache_beam as beam
import grpc
import pytest
from apache_beam.portability.api import beam_fn_api_pb2 as fn_api
from apache_beam.portability.api import beam_fn_api_pb2_grpc as fn_stubs
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_provision_api_pb2 as provision_api
from apache_beam.portability.api import beam_provision_api_pb2_grpc as provision_stubs
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.transforms import environments

from support.client import (
    file_artifact,
    long_pipeline,
    pipeline_in,
    pipeline_of,
    refused,
    transform_named,
)
from support.processes import cpu_seconds, status_of

Code = grpc.StatusCode
DEPTH = 10_000
MEMORY_CAP = 1 << 30  # Of mapped data, which includes 8 MiB of stack for each thread.
MOST_RESIDENT_KIB = 256 << 10
PREPARE = "/org.apache.beam.model.job_management.v1.JobService/Prepare"


@pytest.fixture
def client(start_client, joist, saved_wordcount):
    """Its server has a memory cap and two CPU seconds, and must then run a good job."""
    client = start_client("--workers=2")
    pid = client.server.process.pid
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    yield client
    assert cpu_seconds(pid) < 2
    assert status_of(pid)["VmHWM"] < MOST_RESIDENT_KIB
    good = joist("submit", saved_wordcount, "--wait", "--job_endpoint", client.server.endpoint)
    assert good.returncode == 0, good.stderr


def output_of(pipeline, name):
    (collection,) = transform_named(pipeline, name).outputs.values()
    return collection


def use_coder(pipeline, coder_id):
    pipeline.components.pcollections[output_of(pipeline, "A")].coder_id = coder_id


def add_coder(pipeline, coder_id, urn, *components):
    pipeline.components.coders[coder_id].CopyFrom(
        model.Coder(spec={"urn": f"beam:coder:{urn}:v1"}, component_coder_ids=components)
    )
    use_coder(pipeline, coder_id)


def cycle(pipeline):
    transform_named(pipeline, "A").inputs["0"] = output_of(pipeline, "B")


def composite_in_itself(pipeline):
    (root,) = pipeline.root_transform_ids
    pipeline.components.transforms[root].subtransforms.append(root)


def dangling_transform(pipeline):
    pipeline.root_transform_ids.append("nowhere")


def dangling_collection(pipeline):
    transform_named(pipeline, "B").inputs["0"] = "nowhere"


def dangling_environment(pipeline):
    transform_named(pipeline, "B").environment_id = "nowhere"


def missing_coder(pipeline):
    use_coder(pipeline, "nowhere")


def coder_in_itself(pipeline):
    add_coder(pipeline, "loop", "iterable", "loop")


def deep_coder(pipeline):
    add_coder(pipeline, "c0", "bytes")
    for depth in range(1, DEPTH):
        add_coder(pipeline, f"c{depth}", "iterable", f"c{depth - 1}")


def doubling_coder(pipeline):
    add_coder(pipeline, "c0", "bytes")
    for depth in range(1, 30):
        add_coder(pipeline, f"c{depth}", "kv", f"c{depth - 1}", f"c{depth - 1}")


def unknown_transform(pipeline):
    transform_named(pipeline, "B").spec.urn = "beam:transform:telepathy:v1"
    transform_named(pipeline, "B").environment_id = ""


def unknown_environment(pipeline):
    for environment in pipeline.components.environments.values():
        environment.urn = "beam:env:telepathy:v1"


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (cycle, "cycle"),
        (composite_in_itself, "encloses it"),
        (dangling_transform, "transform 'nowhere'"),
        (dangling_collection, "collection 'nowhere'"),
        (dangling_environment, "environment 'nowhere'"),
        (missing_coder, "'nowhere' is used but not defined"),
        (coder_in_itself, "contains itself"),
        (deep_coder, "--max-nesting"),
        (doubling_coder, "--max-pipeline-size"),
        (unknown_transform, "telepathy"),
        (unknown_environment, "telepathy"),
    ],
)
def test_a_malformed_pipeline_is_refused(client, spoil, complaint):
    pipeline = pipeline_of("A", "B")
    spoil(pipeline)
    with refused(Code.INVALID_ARGUMENT, complaint):
        client.prepare(pipeline)


def enclose(number, content):
    """As a protobuf field. Protobuf itself would refuse to nest so deep."""
    return bytes([number << 3 | 2]) + beam.coders.BytesCoder().get_impl().encode_nested(content)


def test_a_request_that_cannot_be_parsed_is_refused(client):
    repeat = model.Trigger.DESCRIPTOR.fields_by_name["repeat"].number
    trigger = b""
    for _ in range(DEPTH):
        trigger = enclose(repeat, enclose(1, trigger))
    strategies = enclose(3, enclose(1, b"deep") + enclose(2, enclose(4, trigger)))

    for request in (enclose(1, enclose(1, strategies)), b"\xff" * 100):
        with refused(Code.INVALID_ARGUMENT, "--max-nesting"):
            client.channel.unary_unary(PREPARE)(request)


def test_composites_may_be_nested_very_deep(client):
    pipeline = pipeline_of()
    for depth in range(DEPTH):
        pipeline.components.transforms[f"t{depth}"].subtransforms[:] = pipeline.root_transform_ids
        pipeline.root_transform_ids[:] = [f"t{depth}"]
    assert client.finish(client.submit(pipeline)).state == "DONE"


def wide_pipeline(width):
    """The steps all read one collection, and one Flatten reads them all."""
    pipeline = long_pipeline(width + 1)
    steps = [pipeline.components.transforms[f"Step {number}"] for number in range(width + 1)]
    flatten = steps.pop()
    flatten.spec.CopyFrom(model.FunctionSpec(urn="beam:transform:flatten:v1"))
    flatten.environment_id = ""
    for number, step in enumerate(steps):
        step.inputs["0"] = steps[0].inputs["0"]
        flatten.inputs[str(number)] = step.outputs["None"]
    return pipeline


@pytest.mark.parametrize("make", [long_pipeline, wide_pipeline])
@pytest.mark.parametrize("optimizer", ["full", "off"])
def test_ten_thousand_transforms_are_planned_in_time(client, optimizer, make):
    pipeline = make(10_000)
    start = time.monotonic()
    client.prepare(pipeline, optimizer=optimizer)
    print(f"Prepare took {time.monotonic() - start:.2f} s")


@pytest.mark.parametrize("job_id", ["", "job-0", "../../etc/passwd", "x" * 100_000], ids=len)
def test_an_unknown_job_is_not_found(client, job_id):
    for call, request in [
        (client.service.GetState, api.GetJobStateRequest),
        (client.service.GetPipeline, api.GetJobPipelineRequest),
        (client.service.GetJobMetrics, api.GetJobMetricsRequest),
        (client.service.Cancel, api.CancelJobRequest),
        (client.service.Drain, api.DrainJobRequest),
    ]:
        with refused(Code.NOT_FOUND, "has no job"):
            call(request(job_id=job_id))


def test_an_artifact_cannot_leave_its_directory(client, programs, script, tmp_path):
    artifact = file_artifact(script("true"))
    role = model.ArtifactStagingToRolePayload(staged_name="../" * 20 + f"{tmp_path}/escaped")
    artifact.role_payload = role.SerializeToString()

    (error,) = client.finish(client.submit(pipeline_in(programs / "joist-boot", artifact))).errors

    assert "not that of a file inside the worker's directory" in error
    assert not (tmp_path / "escaped").exists()


def test_a_jobs_name_cannot_leave_its_directory(client, tmp_path):
    name = "../" * 20 + f"{tmp_path}/escaped"

    assert client.finish(client.submit(pipeline_of(), job_name=name)).state == "DONE"
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        ("control", "malformed message on its control stream"),
        ("data", "malformed message on its data stream"),
        ("elements", "its coder"),
    ],
)
def test_a_worker_that_sends_garbage_fails_only_its_job(client, script, kind, complaint):
    rogue = Path(__file__).with_name("rogue_worker.py")
    worker = script(f'exec {sys.executable} {rogue} {kind} "$@"')
    pipeline = beam.Pipeline(runner=PortableRunner())
    pipeline | beam.Impulse() | "Work" >> beam.Map(repr) | beam.Reshuffle() | beam.Map(len)
    proto = pipeline.to_runner_api(default_environment=environments.ProcessEnvironment(str(worker)))

    (error,) = client.finish(client.submit(proto)).errors

    assert "Work" in error
    assert complaint in error


def test_the_workers_port_knows_only_the_ids_that_it_issued(client, script):
    job_id = client.submit(pipeline_in(script('echo "$@"; exec sleep 600')))
    flags = dict(flag.split("=") for flag in client.await_worker_output(job_id).split())
    channel = grpc.insecure_channel(flags["--provision_endpoint"])
    provide = provision_stubs.ProvisionServiceStub(channel).GetProvisionInfo
    request = provision_api.GetProvisionInfoRequest()
    control = fn_stubs.BeamFnControlStub(channel)

    info = provide(request, metadata=[("worker_id", flags["--id"])]).info
    assert info.control_endpoint.url == flags["--control_endpoint"]
    assert not info.retrieval_token  # Given one, Beam's images may call a legacy service.
    for guess in ([], [("worker_id", "1")], [("worker_id", job_id)]):
        with refused(Code.NOT_FOUND):
            provide(request, metadata=guess)
        for stream in (
            control.Control,
            fn_stubs.BeamFnDataStub(channel).Data,
            fn_stubs.BeamFnLoggingStub(channel).Logging,
        ):
            with refused(Code.NOT_FOUND):
                next(stream(iter([]), metadata=guess))
    with refused(Code.NOT_FOUND):
        control.GetProcessBundleDescriptor(
            fn_api.GetProcessBundleDescriptorRequest(process_bundle_descriptor_id="stage1")
        )
    (reply,) = fn_stubs.BeamFnStateStub(channel).State(iter([fn_api.StateRequest(id="1")]))
    assert "No running bundle" in reply.error
