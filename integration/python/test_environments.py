"""How workers start: on the host, through `joist boot`, in Docker, and how that fails."""

import hashlib
import os
import select
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import apache_beam as beam
import grpc
import pytest
from apache_beam.portability.api import beam_fn_api_pb2_grpc as fn_stubs
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.transforms import environments

from support.environments import boot_flags, failure, pipeline_in, refusal, run, write_script
from support.jobs import TIMEOUT_S
from support.other_runners import free_port
from support.processes import children_of

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
OWN_IMAGE = f"apache/beam_python{PYTHON}_sdk:{beam.__version__}"


@pytest.fixture(params=["host", "boot"])
def in_processes(request, programs):
    """The flags for each way to run Python's harness in processes."""
    on_host = ["--environment_type=DOCKER", "--without_docker=true"]
    return on_host if request.param == "host" else boot_flags(programs)


def staged_file(path, name, sha256=""):
    return model.ArtifactInformation(
        type_urn="beam:artifact:type:file:v1",
        type_payload=model.ArtifactFilePayload(path=str(path), sha256=sha256).SerializeToString(),
        role_urn="beam:artifact:role:staging_to:v1",
        role_payload=model.ArtifactStagingToRolePayload(staged_name=name).SerializeToString(),
    )


def test_python_uses_several_processes_at_once(options, outcome, in_processes, tmp_path):
    meeting = tmp_path / "meeting"
    meeting.mkdir()

    def meet_another_process(_):
        (meeting / str(os.getpid())).touch()
        deadline = time.monotonic() + TIMEOUT_S
        while len(os.listdir(meeting)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid() != client_pid, len(os.listdir(meeting))

    client_pid = os.getpid()
    with beam.Pipeline(options=options(*in_processes)) as pipeline:
        sides = [pipeline | name >> beam.Impulse() for name in ("Left", "Right")]
        met = [side | f"Meet{i}" >> beam.Map(meet_another_process) for i, side in enumerate(sides)]
        outcome.watch("seen", met | beam.Flatten())

    outcome.expect("seen", [(True, 2), (True, 2)])


@pytest.mark.parametrize(
    ("image", "needed"),
    [
        (f"apache/beam_python3.2_sdk:{beam.__version__}", "Python 3.2 with apache-beam"),
        (f"apache/beam_python{PYTHON}_sdk:2.1.0", f"Python {PYTHON} with apache-beam 2.1.0"),
    ],
)
def test_another_version_of_python_or_beam_is_named(server, programs, image, needed):
    on_host = pipeline_in(environments.DockerEnvironment(image))
    booted = pipeline_in(
        environments.ProcessEnvironment(
            str(programs / "joist-boot"), capabilities=[f"beam:version:sdk_base:{image}"]
        )
    )

    for message in refusal(server, on_host, "--without_docker=true"), failure(server, booted):
        assert f"needs {needed}" in message
        assert f"is Python {PYTHON} with apache-beam {beam.__version__}" in message
        assert "JOIST_PYTHON" in message


def test_an_older_java_or_a_missing_python_is_named(start_server, monkeypatch, tmp_path):
    write_script(tmp_path / "bin/java", "echo 'openjdk 11.0.2 2019-01-15'")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setenv("JOIST_PYTHON", str(tmp_path / "no-python"))
    server = start_server("--without-docker")

    java = refusal(server, pipeline_in(environments.DockerEnvironment("apache/beam_java17_sdk:2")))
    python = refusal(server, pipeline_in(environments.DockerEnvironment(OWN_IMAGE)))

    assert "need Java 12 or newer" in java
    assert "is Java 11" in java
    assert "no-python': No such file" in python


def test_a_java_between_long_term_releases_is_started(start_server, monkeypatch, tmp_path):
    script = """[ "$1" = --version ] && exec echo 'openjdk 23.0.2'; echo started >&2; exit 1"""
    write_script(tmp_path / "bin/java", script)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    pipeline = pipeline_in(environments.DockerEnvironment("apache/beam_java25_sdk:2"))

    assert "\n  started" in failure(start_server("--without-docker"), pipeline)


# Python's harness, which would otherwise refuse a pipeline that names Java's image.
HARNESS_FOR_ANY_IMAGE = """
import sys
from apache_beam.runners.worker import bundle_processor, sdk_worker
bundle_processor._environments_compatible = lambda *images: True
flags = dict(word.split("=") for word in sys.argv if "=" in word)
sdk_worker.SdkHarness(flags["--control_endpoint"], worker_id=flags["--id"]).run()
"""


def test_a_java_image_is_not_awaited_once_its_harness_has_gone(start_server, monkeypatch, tmp_path):
    docker = write_script(
        tmp_path / "bin/docker",
        f"""[ $1 = run ] || exit 0
        python -c '{HARNESS_FOR_ANY_IMAGE}' "$@"
        sleep 3; touch "$0.lingered"; sleep 600""",
    )
    monkeypatch.setenv("PATH", f"{docker.parent}:{os.environ['PATH']}")
    base = ["beam:version:sdk_base:apache/beam_java17_sdk:2"]
    environment = environments.DockerEnvironment("example/custom:1", capabilities=base)

    assert run(start_server(), pipeline_in(environment)).state == "DONE"
    assert not docker.with_suffix(".lingered").exists()


def test_pythons_harness_bypasses_a_proxy(start_server):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        variables = {"grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
        with mock.patch.dict(os.environ, variables):
            server = start_server("--without-docker")

        assert run(server, pipeline_in(environments.DockerEnvironment(OWN_IMAGE))).state == "DONE"
        assert select.select([proxy], [], [], 0) == ([], [], [])


def any_of(*alternatives):
    return pipeline_in(environments.AnyOfEnvironment(list(alternatives)))


def test_an_any_of_falls_back_and_else_gives_every_reason(server):
    foreign = environments.DockerEnvironment("example/custom:1")
    outdated = environments.DockerEnvironment("apache/beam_python3.2_sdk:2.1.0")
    fitting = environments.DockerEnvironment(OWN_IMAGE)

    message = refusal(server, any_of(foreign, outdated), "--without_docker=true")
    assert "'example/custom:1' needs Docker" in message
    assert "needs Python 3.2" in message
    assert run(server, any_of(foreign, outdated, fitting), "--without_docker=true").state == "DONE"


def test_an_any_of_passes_over_a_missing_command_and_a_dead_pool(server, programs, tmp_path):
    missing = environments.ProcessEnvironment(str(tmp_path / "absent"))
    dead = environments.ExternalEnvironment(f"127.0.0.1:{free_port()}")
    present = environments.ProcessEnvironment(str(programs / "joist-boot"))

    message = refusal(server, any_of(missing, dead))
    assert f"'{missing.command}' is not an executable file" in message
    assert f"Cannot reach the worker pool at {dead.url}" in message
    assert run(server, any_of(missing, dead, present)).state == "DONE"


def test_docker_is_told_to_pull_run_and_remove(start_server, programs, monkeypatch, tmp_path):
    docker = write_script(
        tmp_path / "bin/docker",
        f"""echo "$*" >>"$0.calls"
        case $1 in
          image) exit 1 ;;
          run) shift 5; exec {programs}/joist boot "$@" --semi_persist_dir="$0.files" ;;
        esac""",
    )
    monkeypatch.setenv("PATH", f"{docker.parent}:{os.environ['PATH']}")

    job = run(start_server(), pipeline_in(environments.DockerEnvironment("example/custom:1")))

    assert job.state == "DONE"
    inspect, pull, start, remove = map(
        str.split, docker.with_suffix(".calls").read_text().splitlines()
    )
    worker = start[5].removeprefix("--id=")
    assert inspect == ["image", "inspect", "--format={{.Id}}", "example/custom:1"]
    assert pull == ["pull", "--quiet", "example/custom:1"]
    assert start[:5] == [
        "run",
        "--rm",
        "--network=host",
        f"--name=joist-{worker}",
        "example/custom:1",
    ]
    assert start[6].startswith("--provision_endpoint=127.0.0.1:")
    assert remove == ["rm", "--force", f"joist-{worker}"]


def test_a_docker_that_fails_is_quoted_with_the_way_around_it(server):
    message = failure(server, pipeline_in(environments.DockerEnvironment(OWN_IMAGE)))

    assert "docker is not available to the tests" in message
    assert "--without_docker true" in message


def test_an_image_is_never_taken_for_a_flag(server):
    assert "'--help'" in refusal(server, pipeline_in(environments.DockerEnvironment("--help")))


def test_a_file_must_have_its_declared_digest(server, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"1,2\n" * 100_000)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()

    def declaring(sha256):
        artifacts = [staged_file(path, path.name, sha256)]
        return pipeline_in(environments.ProcessEnvironment("false", artifacts=artifacts))

    assert "exited with status 1" in failure(server, declaring(digest))
    assert f"'table.csv' has the SHA-256 {digest}" in refusal(server, declaring("0" * 64))


def test_a_staged_name_stays_inside_the_workers_directory(server, tmp_path):
    (tmp_path / "file").touch()
    artifacts = [staged_file(tmp_path / "file", "a/../../outside")]
    pipeline = pipeline_in(environments.DockerEnvironment(OWN_IMAGE, artifacts=artifacts))

    assert "'a/../../outside' is not" in failure(server, pipeline, "--without_docker=true")


def test_a_worker_that_never_connects_fails_the_job_at_once_and_is_killed(start_server, tmp_path):
    server = start_server("--worker-start-timeout", "1")
    command = write_script(
        tmp_path / "worker", """echo started >>"$0.log"; echo lost in thought >&2; exec sleep 600"""
    )

    message = failure(server, pipeline_in(environments.ProcessEnvironment(str(command))))

    assert "Work" in message
    assert "did not connect within 1s" in message
    assert "lost in thought" in message
    assert command.with_suffix(".log").read_text() == "started\n"
    assert children_of(server.process.pid) == {}


class SilentPool(fn_stubs.BeamFnExternalWorkerPoolServicer):
    starts = 0

    def StartWorker(self, request, context):  # noqa: N802
        self.starts += 1
        given_up = threading.Event()
        if context.add_callback(given_up.set):
            given_up.wait(TIMEOUT_S)


def test_a_pool_that_never_answers_is_asked_once(start_server):
    pool = SilentPool()
    listener = grpc.server(ThreadPoolExecutor(2))
    fn_stubs.add_BeamFnExternalWorkerPoolServicer_to_server(pool, listener)
    url = f"127.0.0.1:{listener.add_insecure_port('127.0.0.1:0')}"
    listener.start()
    try:
        server = start_server("--worker-start-timeout", "1")
        message = failure(server, pipeline_in(environments.ExternalEnvironment(url)))
    finally:
        listener.stop(grace=None).wait()

    assert f"The worker pool at {url} did not answer" in message
    assert pool.starts == 1


def only(mapping):
    (value,) = mapping.values()
    return value


def work(pipeline):
    return next(t for t in pipeline.components.transforms.values() if t.unique_name == "Work")


@pytest.mark.parametrize(
    "plant",
    [
        lambda p, urn: p.requirements.append(urn),
        lambda p, urn: setattr(only(p.components.environments), "urn", urn),
        lambda p, urn: setattr(work(p).spec, "urn", urn),
        lambda p, urn: (setattr(work(p).spec, "urn", urn), work(p).ClearField("environment_id")),
    ],
    ids=["requirement", "environment", "transform for a worker", "transform for the runner"],
)
def test_an_unknown_urn_is_named(server, plant):
    urn = "example:telepathy:v1"
    pipeline = pipeline_in(environments.DockerEnvironment(OWN_IMAGE))
    plant(pipeline, urn)

    try:
        message = failure(server, pipeline, "--without_docker=true")
    except grpc.RpcError as error:
        message = error.details()

    assert urn in message
