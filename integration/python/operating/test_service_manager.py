"""`joist serve` tells a service manager when it is ready."""

import socket
import uuid
from pathlib import Path

import pytest

from support.durable_jobs import CppJobs
from support.jobs import TIMEOUT_S, job_ids
from support.processes import children_of
from support.waiting import wait_until


@pytest.mark.parametrize("name", ["notify", f"@joist-{uuid.uuid4()}"], ids=["path", "abstract"])
def test_the_server_says_that_it_is_ready(start_server, monkeypatch, tmp_path, name):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(TIMEOUT_S)

        start_server()

        assert manager.recv(100) == b"READY=1"


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("x" * 200, "too long")])
def test_it_serves_with_a_warning_if_it_cannot(start_server, monkeypatch, tmp_path, name, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", name)

    server = start_server()

    wait_until(lambda: cause in server.log(), "the warning")
    assert "Unset NOTIFY_SOCKET" in server.log()
    assert job_ids(server.endpoint) == set()


def test_workers_do_not_inherit_the_socket(start_server, monkeypatch, programs, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "absent"))
    server = start_server()
    monkeypatch.delenv("NOTIFY_SOCKET")

    CppJobs(programs, tmp_path).submit_held(server.endpoint)

    workers = children_of(server.process.pid)
    variables = b"".join(Path(f"/proc/{pid}/environ").read_bytes() for pid in workers)
    assert b"PATH=" in variables
    assert b"NOTIFY_SOCKET=" not in variables
