"""`joist serve`, driven through the Job and Artifact APIs."""

import concurrent.futures
import fcntl
import json
import logging
import os
import re
import select
import signal

import apache_beam as beam
import grpc
import pytest
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.portability.api import beam_artifact_api_pb2 as artifact_api
from apache_beam.portability.api import beam_artifact_api_pb2_grpc as artifact_stubs
from apache_beam.portability.api import beam_job_api_pb2 as api
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from support.client import JOB_SERVICE, file_artifact, pipeline_in, pipeline_of, refused
from support.jobs import TIMEOUT_S, job_ids
from support.processes import children_of

Code = grpc.StatusCode
State = api.JobState
WORKER_BINARY = "joist:artifact:role:worker_binary:v1"


@pytest.fixture
def in_processes(client, options, programs):
    """Beam's options for running Python's harness as a child of the client's server."""
    config = json.dumps({"command": str(programs / "joist-boot")})
    return options("--environment_type=PROCESS", f"--environment_config={config}", on=client.server)


def only_job(client):
    (job_id,) = job_ids(client.server.endpoint)
    return job_id


def leftovers(client):
    return list(client.server.temp_dir.iterdir()) + list(children_of(client.server.process.pid))


def test_a_job_can_be_looked_up_in_every_way(client):
    pipeline = pipeline_of()
    job_id = client.submit(pipeline, colour="green")

    assert list(client.states(job_id))[-1] == State.DONE
    assert list(client.states(job_id)) == [State.DONE]
    assert client.service.GetState(api.GetJobStateRequest(job_id=job_id)).state == State.DONE
    assert client.service.GetPipeline(api.GetJobPipelineRequest(job_id=job_id)).pipeline == pipeline
    assert client.service.GetJobMetrics(api.GetJobMetricsRequest(job_id=job_id)).HasField("metrics")
    assert client.cancel(job_id) == State.DONE
    (info,) = client.service.GetJobs(api.GetJobsRequest()).job_info
    assert (info.job_id, info.job_name, info.state) == (job_id, "a test", State.DONE)
    assert info.pipeline_options["beam:option:colour:v1"] == "green"
    assert client.service.Drain(api.DrainJobRequest(job_id=job_id)).state == State.DONE


def test_a_preparation_is_not_a_job_and_runs_once(client):
    prepared = client.prepare(pipeline_of())
    unknown = prepared.preparation_id
    for call in (
        lambda: next(client.states(unknown)),
        lambda: next(client.events(unknown)),
        lambda: client.cancel(unknown),
        lambda: client.service.GetState(api.GetJobStateRequest(job_id=unknown)),
        lambda: client.service.GetPipeline(api.GetJobPipelineRequest(job_id=unknown)),
        lambda: client.service.GetJobMetrics(api.GetJobMetricsRequest(job_id=unknown)),
    ):
        with refused(Code.NOT_FOUND, unknown):
            call()

    assert client.run(prepared) != unknown
    with refused(Code.NOT_FOUND):
        client.run(prepared)


def test_it_answers_health_checks_and_reflection(client):
    for name in ("", JOB_SERVICE):
        request = health_pb2.HealthCheckRequest(service=name)
        reply = health_pb2_grpc.HealthStub(client.channel).Check(request)
        assert reply.status == health_pb2.HealthCheckResponse.SERVING

    database = ProtoReflectionDescriptorDatabase(client.channel)
    assert JOB_SERVICE in database.get_services()
    methods = database.FindFileContainingSymbol(JOB_SERVICE).service[0].method
    assert "Prepare" in [method.name for method in methods]


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("savepoint_path", "/somewhere", "needs --engine flink"),
        ("engine", "steam", "flink or spark, not 'steam'"),
        ("engine", ["local"], "single value"),
        ("optimizer", True, "off, fusion or full"),
        ("mode", "lambda", "batch, micro-batch or streaming, not 'lambda'"),
        ("parallelism", 0, "--parallelism"),
        ("parallelism", 1.5, "--parallelism"),
        ("memory", "lots", "such as 512MiB"),
        ("memory", 512, "at least"),
        ("rebalance", "perhaps", "true or false"),
        ("direct_seed", "-4", "--direct_seed"),
        ("without_docker", "perhaps", "true or false"),
        ("worker_start_timeout", 0, "--worker_start_timeout"),
        ("go_options", {"options": {"engine": "steam"}}, "not 'steam'"),
    ],
)
def test_a_bad_option_is_refused(client, name, value, complaint):
    with refused(Code.INVALID_ARGUMENT, complaint):
        client.prepare(pipeline_of(), **{name: value})
    assert leftovers(client) == []


def test_options_may_be_numbers_and_booleans(client):
    options = {"parallelism": 2, "memory": 2**30, "rebalance": False, "direct_seed": 2**40}
    job = client.finish(client.submit(pipeline_of(), engine="direct", **options))
    assert job.state == "DONE"
    assert f"--direct_seed {2**40}" in job.warnings[0]


def test_a_pipeline_that_cannot_run_is_refused(client):
    with refused(Code.INVALID_ARGUMENT, "no pipeline"):
        client.prepare(None)
    demanding = pipeline_of()
    demanding.requirements.append("beam:requirement:telepathy:v1")
    with pytest.raises(grpc.RpcError, match="telepathy"):
        client.prepare(demanding)


def test_pythons_flags_reach_the_server_and_override_its_defaults(start_client, options):
    client = start_client("--engine", "direct", "--optimizer", "off")
    flags = ["--engine=local", "--optimizer=fusion", "--memory=64MiB", "--rebalance=false"]
    flags += ["--parallelism=1", "--direct_seed=5"]
    with beam.Pipeline(options=options(*flags, on=client.server)) as pipeline:
        pipeline | beam.Impulse()

    (info,) = client.service.GetJobs(api.GetJobsRequest()).job_info
    for name, value in (flag[2:].split("=") for flag in flags):
        assert info.pipeline_options[f"beam:option:{name}:v1"] == value
    assert client.finish(info.job_id).warnings == []


def test_the_direct_engine_says_how_to_repeat_a_failure(start_client):
    client = start_client("--engine", "direct")
    job = client.finish(client.submit(pipeline_in("/nonexistent/worker")))

    advice = re.search(r"--engine direct --direct_seed \d+", job.warnings[0])
    (error,) = job.errors
    assert advice[0] in error
    assert "/nonexistent/worker" in error


def test_a_staged_binary_runs_from_a_safe_name_and_its_failure_is_told_once(client, script):
    binary = script(r"""printf 'I am %s \377\n' "$0" >&2; exit 9""", name="my $worker")
    prepared = client.prepare(pipeline_in("unused", file_artifact(binary, WORKER_BINARY)))
    with refused(Code.FAILED_PRECONDITION, "Stage"):
        client.run(prepared)
    client.stage(prepared)
    binary.unlink()

    job_id = client.run(prepared)
    job = client.finish(job_id)

    assert leftovers(client) == []
    (error,) = job.errors
    assert "Work" in error
    assert "exited with status 9" in error
    assert re.search(rf"I am {re.escape(str(client.server.temp_dir))}/\S+/my__worker \ufffd", error)
    *_, last_message, last_state = client.events(job_id)  # A late subscriber hears it too.
    assert last_message.message_response.message_text == error
    assert last_state.state_response.state == State.FAILED


def test_staging_that_is_cut_short_leaves_nothing(client, tmp_path):
    artifact = file_artifact(tmp_path / "..")
    prepared = client.prepare(pipeline_in("unused", artifact))
    reply = artifact_api.ArtifactResponseWrapper
    stage = artifact_stubs.ArtifactStagingServiceStub(
        client.channel
    ).ReverseArtifactRetrievalService
    replies = [
        reply(staging_token=prepared.staging_session_token),
        reply(resolve_artifact_response={"replacements": [artifact]}),
        reply(get_artifact_response={"data": b"the first half"}),
    ]

    with refused(Code.NOT_FOUND):
        list(stage(iter([reply(staging_token="a guess")])))
    with refused(Code.ABORTED, "did not send all"):
        list(stage(iter(replies)))

    assert leftovers(client) == []
    with refused(Code.NOT_FOUND):
        client.run(prepared)


def test_cancelling_removes_workers_and_files_and_spares_other_jobs(client, script, tmp_path):
    unfinished_output = tmp_path / ".joist-temp-output"
    (unfinished_output / "shard").mkdir(parents=True)
    pipeline = pipeline_in(script("echo waiting; exec sleep 600"))
    for transform in pipeline.components.transforms.values():
        if transform.unique_name == "Work":
            transform.annotations["joist:annotation:temporary_directory:v1"] = bytes(
                unfinished_output
            )
    job_id = client.submit(pipeline)
    assert client.await_worker_output(job_id) == "waiting"
    assert client.finish(client.submit(pipeline_of())).state == "DONE"

    assert client.cancel(job_id) in (State.CANCELLING, State.CANCELLED)

    job = client.finish(job_id)
    assert (job.state, job.errors) == ("CANCELLED", [])
    assert leftovers(client) == []
    assert not unfinished_output.exists()


def test_many_jobs_run_at_once_and_keep_apart(client, options, outcome, tmp_path):
    gate = tmp_path / "gate"

    def numbers_behind_gate(_, count):
        with gate.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        return range(count)

    def start(count):
        pipeline = beam.Pipeline(options=options(on=client.server))
        numbers = pipeline | beam.Impulse() | beam.FlatMap(numbers_behind_gate, count)
        outcome.watch(f"sum{count}", numbers | beam.CombineGlobally(sum))
        return pipeline.run()

    with gate.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        results = {count: start(count) for count in range(100, 106)}
        assert {result.state for result in results.values()} <= {"STARTING", "RUNNING"}

    for count, result in results.items():
        assert result.wait_until_finish() == "DONE"
        outcome.expect(f"sum{count}", [sum(range(count))])
    assert leftovers(client) == []


def test_old_jobs_and_preparations_are_forgotten(client):
    pipeline = pipeline_of()
    oldest = client.submit(pipeline)
    client.finish(oldest)
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        jobs = pool.map(lambda _: client.finish(client.submit(pipeline)), range(110))
        assert {job.state for job in jobs} == {"DONE"}
    newest = client.submit(pipeline)
    client.finish(newest)
    kept = job_ids(client.server.endpoint)
    assert (len(kept), oldest in kept, newest in kept) == (101, False, True)

    preparations = [client.prepare(pipeline) for _ in range(257)]
    assert len(leftovers(client)) == 256
    with refused(Code.NOT_FOUND, "Prepare it again"):
        client.run(preparations[0])
    assert client.finish(client.run(preparations[1])).state == "DONE"


def test_a_talkative_worker_loses_its_older_messages(client, script):
    job_id = client.submit(pipeline_in(script("seq 5000; exec sleep 600")), engine="direct")
    assert "5000" in client.texts(job_id, api.JobMessage.JOB_MESSAGE_DETAILED)
    client.cancel(job_id)
    assert "--direct_seed" in client.finish(job_id).warnings[0]

    lines = list(client.texts(job_id, api.JobMessage.JOB_MESSAGE_DETAILED))
    assert lines == [str(n) for n in range(4001, 5001)]
    notices = client.texts(job_id, api.JobMessage.JOB_MESSAGE_BASIC)
    assert list(notices) == [
        "4000 older messages were dropped (--max-log-messages, --max-log-size)."
    ]


def test_metrics_and_the_summary_use_the_users_names(client, options):
    def count(value):
        Metrics.counter("test", "seen").inc()
        return (value % 2, value)

    pipeline = beam.Pipeline(options=options(on=client.server))
    numbers = pipeline | beam.Impulse() | beam.FlatMap(lambda _: range(1204))
    numbers | "First" >> beam.Map(count)
    numbers | "Few" >> beam.Filter(lambda n: n < 4) | "Second" >> beam.Map(count)
    numbers | beam.Reshuffle() | "Last" >> beam.Map(str)
    result = pipeline.run()
    result.wait_until_finish()

    for step, expected in (("First", 1204), ("Second", 4)):
        wanted = MetricsFilter().with_name("seen").with_step(step)
        (counter,) = result.metrics().query(wanted)["counters"]
        assert (counter.committed, counter.attempted) == (expected, expected)

    job_id = only_job(client)
    metrics = client.service.GetJobMetrics(api.GetJobMetricsRequest(job_id=job_id)).metrics
    own = [info for info in metrics.committed if info.urn.startswith("joist:")]
    last = {info.urn: info.payload for info in own if "Last" in info.labels.get("STAGE", "")}
    names = [
        "bundles",
        "failed_attempts",
        "splits",
        "input_elements",
        "input_bytes",
        "output_bytes",
    ]
    assert set(last) == {f"joist:metric:stage:{name}:v1" for name in names}
    assert beam.coders.VarIntCoder().decode(last["joist:metric:stage:input_elements:v1"]) == 1204
    assert [i.payload for i in own if i.urn == "joist:metric:spilled_bytes:v1"] == [b"\0"]
    *_, line = client.texts(job_id, api.JobMessage.JOB_MESSAGE_BASIC)
    assert re.match(r"Stage (\d) of \1: .*Last.*: \d+ bundles?, 1,204 elements in", line)


def test_pythons_harness_runs_as_a_process_that_logs_and_tears_down(client, in_processes, tmp_path):
    torn_down = tmp_path / "torn-down"

    class Grumble(beam.DoFn):
        def process(self, _):
            logging.error("this is not fatal")

        def teardown(self):
            torn_down.touch()

    pipeline = beam.Pipeline(options=in_processes)
    pipeline | beam.Impulse() | "Grumble" >> beam.ParDo(Grumble())
    pipeline.run()

    job = client.finish(only_job(client))
    assert (job.state, job.errors) == ("DONE", [])
    assert "Grumble: this is not fatal" in job.warnings
    assert torn_down.exists()
    assert leftovers(client) == []


def test_cancelling_stops_user_code_that_never_returns(client, in_processes):
    def hang(_):
        print("hanging", flush=True)
        signal.pause()

    pipeline = beam.Pipeline(options=in_processes)
    pipeline | beam.Impulse() | beam.Map(hang)
    result = pipeline.run()
    assert "hanging" in client.texts(only_job(client), api.JobMessage.JOB_MESSAGE_DETAILED)
    assert result.state == "RUNNING"

    result.cancel()

    assert client.finish(only_job(client)).state == "CANCELLED"
    assert leftovers(client) == []


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_jobs_and_leaves_nothing(client, script, stop_signal):
    client.prepare(pipeline_of())
    job_id = client.submit(pipeline_in(script("echo $$; exec sleep 600")))
    worker = client.await_worker_output(job_id)
    states = client.states(job_id)
    next(states)

    client.server.process.send_signal(stop_signal)

    assert list(states)[-1] == State.CANCELLED
    assert client.server.process.wait(TIMEOUT_S) == 0
    assert list(client.server.temp_dir.iterdir()) == []
    assert not os.path.exists(f"/proc/{worker}")


def test_workers_and_their_children_die_with_a_killed_server(client, script):
    job_id = client.submit(pipeline_in(script("sleep 600 & echo $$ $!; wait")))
    processes = [os.pidfd_open(int(pid)) for pid in client.await_worker_output(job_id).split()]

    client.server.process.kill()
    client.server.process.wait()

    for process in processes:
        assert select.select([process], [], [], TIMEOUT_S)[0]
        os.close(process)
