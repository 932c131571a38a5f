"""Beam's own job servers, Prism and the one in its Python SDK, on loopback."""

import contextlib
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import grpc

PRISM = Path(__file__).resolve().parents[3] / "build" / "prism"  # From scripts/setup.d/go.
START_TIMEOUT_S = 60
STOP_TIMEOUT_S = 10


def prism(directory: Path) -> contextlib.AbstractContextManager[str]:
    """Runs Prism, with its log in `directory`, and gives its endpoint."""
    command = [str(PRISM), "--serve_http=false", "--log_kind=text"]
    return serve(lambda port: [*command, f"--job_port={port}"], directory / "prism.log")


def python_job_server(directory: Path) -> contextlib.AbstractContextManager[str]:
    """Runs Beam's Python job server, with its files in `directory`, and gives its endpoint."""
    module = "apache_beam.runners.portability.local_job_service_main"
    command = [sys.executable, "-m", module, f"--staging_dir={directory / 'staging'}"]
    return serve(lambda port: [*command, f"--job_port={port}"], directory / "python_job_server.log")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serve(command_for: Callable[[int], Sequence[str]], log_path: Path) -> Iterator[str]:
    """Runs one of Beam's gRPC servers, whose command has a free port, and gives its endpoint."""
    port = free_port()
    command = command_for(port)
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        endpoint = f"127.0.0.1:{port}"
        if not _answers(endpoint):
            raise RuntimeError(f"{command} did not start:\n{log_path.read_text(errors='replace')}")
        yield endpoint
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(STOP_TIMEOUT_S)
        process.kill()
        process.wait()


def _answers(endpoint: str) -> bool:
    backoff = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
    with grpc.insecure_channel(endpoint, backoff) as channel:
        try:
            grpc.channel_ready_future(channel).result(START_TIMEOUT_S)
        except grpc.FutureTimeoutError:
            return False
    return True
