"""What only Flink does: its savepoints, and its errors."""

import contextlib
import http.server
import itertools
import json
import math
import os
import signal
import socket
import threading
from typing import ClassVar

import pytest

from support import jobs
from support.durable_jobs import tally_result
from support.flink_cluster import FlinkCluster
from support.jobs import FinishedJob
from support.killing import await_exit
from support.process_tree import descendants_of
from support.waiting import wait_until

ELECTION = json.dumps({"errors": ["A leader is being elected."]})
OLD_CLUSTER = json.dumps(
    {"flink-version": "1.20.1", "taskmanagers": 1, "slots-total": 4, "slots-available": 4}
)


@pytest.fixture
def engine_name():
    return "flink"


@contextlib.contextmanager
def answering(text, refusals=0):
    """The address of a web server that answers every GET so, once it has elected a leader."""
    calls = itertools.count()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = (503, ELECTION) if next(calls) < refusals else (200, text)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{web.server_port}"
        finally:
            web.shutdown()


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--flink_master=127.0.0.1", "must be the HOST:PORT of Flink's REST API"),
        ("--flink_master=https://127.0.0.1:8081", "without TLS"),
        ("--mode=micro-batch", "Flink has no --mode micro-batch"),
        ("--checkpoint_dir=s3://bucket/checkpoints", "Pass a path, or --flink_master"),
        ("--job=lottery --savepoint_path=/savepoint", "A batch job on Flink has no savepoints"),
    ],
)
def test_what_flink_cannot_do_is_refused(error_of, flags, advice):
    assert advice in error_of(*flags.split())


def test_an_unreachable_master_is_named(error_of):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        master = f"127.0.0.1:{not_listening.getsockname()[1]}"

        error = error_of(f"--flink_master={master}")

    assert f"Cannot reach Flink at {master}: Connection refused" in error


def test_a_master_that_is_not_flink_is_explained(error_of):
    with answering("<html>Welcome</html>") as master:
        error = error_of(f"--flink_master={master}")

    assert f"What answers at {master} is not the REST API of Flink" in error


def test_a_cluster_of_another_version_is_refused(error_of):
    with answering(OLD_CLUSTER) as master:
        error = error_of(f"--flink_master={master}")

    assert f"The cluster at {master} runs Flink 1.20.1, but Joist needs 2.x" in error


def test_a_master_is_asked_again_while_it_elects_a_leader(error_of):
    with answering(OLD_CLUSTER, refusals=3) as master:
        assert "runs Flink 1.20.1" in error_of(f"--flink_master={master}")


@pytest.mark.full
def test_a_master_that_never_elects_a_leader_is_given_up(error_of):
    with answering(OLD_CLUSTER, refusals=math.inf) as master:
        error = error_of(f"--flink_master={master}")

    assert f"Flink at {master} answers: A leader is being elected." in error


@pytest.mark.full
def test_a_silent_master_is_given_up(error_of):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        master = f"127.0.0.1:{silent.getsockname()[1]}"

        error = error_of(f"--flink_master={master}")

    assert f"Cannot reach Flink at {master}: no answer came in 10 s" in error


@pytest.mark.full
def test_a_master_that_goes_silent_during_the_job_is_given_up(start_server, cpp, tmp_path_factory):
    with contextlib.closing(FlinkCluster(tmp_path_factory.mktemp("flink"))) as cluster:
        server = start_server(*cluster.flags())
        job = cpp.submit_held(server.endpoint)

        cluster.freeze_master()
        (error,) = FinishedJob(server.endpoint, job).errors

    assert f"Cannot reach Flink at {cluster.master}" in error
    assert "The job may still be running" in error


class AdaptiveCluster(FlinkCluster):
    MORE_SETTINGS: ClassVar = {
        "jobmanager.scheduler": "adaptive",
        "jobmanager.adaptive-scheduler.submission.resource-stabilization-timeout": "1s",
        "restart-strategy.type": "fixed-delay",
        "restart-strategy.fixed-delay.attempts": "3",
    }


@pytest.mark.full
def test_a_job_that_flink_narrows_says_so(start_server, cpp, tmp_path_factory):
    with contextlib.closing(AdaptiveCluster(tmp_path_factory.mktemp("flink"))) as cluster:
        server = start_server(*cluster.flags())
        job = cpp.submit_held(server.endpoint, "--parallelism=2")

        os.kill(cluster.task_jvms()[0], signal.SIGKILL)
        (error,) = FinishedJob(server.endpoint, job).errors

    assert "with 1 of its 2 tasks, but a job cannot change its parallelism" in error


@pytest.mark.full
def test_a_cluster_with_too_few_slots_is_explained(cluster, error_of):
    error = error_of(*cluster.flags()[1:], "--parallelism=3")

    assert "has too few slots: the job needs 3, and 2 of the 2 on its 2 TaskManagers" in error


@pytest.mark.full
def test_a_savepoint_that_does_not_exist_is_named(cluster, error_of, tmp_path):
    error = error_of(*cluster.flags()[1:], f"--savepoint_path={tmp_path}/absent")

    assert f"{tmp_path}/absent" in error
    assert "\tat " not in error


@pytest.mark.parametrize(("before", "after"), [(1, 2), pytest.param(2, 1, marks=pytest.mark.full)])
def test_a_job_goes_on_from_a_savepoint_at_another_parallelism(
    cluster, server, cpp, tmp_path, before, after
):
    first = cpp.submit_held(server.endpoint, "--padding=1000", f"--parallelism={before}")
    savepoint = cluster.stop_with_savepoint(cluster.running_job(), tmp_path / "savepoints")
    stopped = FinishedJob(server.endpoint, first)
    assert stopped.state == "CANCELLED"
    assert any(f"--savepoint_path {savepoint}" in text for text in stopped.warnings)

    cpp.hold_at(70)
    flags = ["--padding=1000", f"--parallelism={after}", f"--savepoint_path={savepoint}"]
    second = cpp.submit(server.endpoint, *flags)
    cpp.await_seen(70)
    operators = cluster.call(f"/jobs/{cluster.running_job()}")["vertices"]
    assert {each["parallelism"] for each in operators if "Tally" in each["name"]} == {after}
    cpp.release()

    finished = FinishedJob(server.endpoint, second)
    assert finished.state == "DONE", finished.errors
    assert cpp.written() == tally_result(100)
    assert sorted(map(int, cpp.values("made"))) == list(range(100))
    assert jobs.committed_count(server.endpoint, second, "seen") == 100


@pytest.mark.full
def test_a_job_that_is_cancelled_through_flink_says_so(cluster, server, cpp):
    job = cpp.submit_held(server.endpoint)

    cluster.call(f"/jobs/{cluster.running_job()}", "PATCH")

    finished = FinishedJob(server.endpoint, job)
    assert finished.state == "CANCELLED"
    assert "The job was cancelled through Flink." in finished.warnings


@pytest.mark.full
def test_a_new_local_cluster_goes_on_from_the_latest_checkpoint(durable, cpp, tmp_path):
    checkpoints = tmp_path / "checkpoints"
    flags = ["--engine=flink", f"--checkpoint_dir={checkpoints.as_uri()}"]
    job = cpp.submit_held(durable.endpoint, *flags)

    def latest():
        complete = checkpoints.glob("*/chk-*/_metadata")
        return max((int(path.parent.name.removeprefix("chk-")) for path in complete), default=0)

    wanted = latest() + 3
    wait_until(lambda: latest() >= wanted, "a checkpoint of the first 40 numbers")
    processes = list(descendants_of(durable.current.process.pid))
    durable.kill()
    await_exit(processes)
    durable.start()
    cpp.release()

    finished = FinishedJob(durable.endpoint, job)
    assert finished.state == "DONE", finished.errors
    assert cpp.written() == tally_result(100)
    assert len(cpp.values("made")) == 100
