"""Fixtures that run Joist's real programs, and guards that keep Beam from reaching outward."""

import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import typescript  # noqa: E402
from support.killing import DurableServer  # noqa: E402
from support.server import Server  # noqa: E402

HERE = Path(__file__).resolve().parent

# Beam starts worker processes as plain `python`, and they import the tests' own classes.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
os.environ["PYTHONPATH"] = f"{HERE / 'stubs'}:{HERE}"

# Both guards have to be in place before any test module imports Beam.
os.environ["PATH"] = f"{HERE / 'stubs'}:{os.environ['PATH']}"
runpy.run_path(str(HERE / "stubs" / "sitecustomize.py"))

# Otherwise gRPC's fork handlers run, and log, whenever a test starts a program.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "false"

# What a program prints must not depend on how long it takes.
os.environ["JOIST_PROGRESS_SECONDS"] = "0"

# A shell ignores Ctrl-C for what it starts in the background, and the programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So does nohup with hang-ups. A handler keeps the tests alive too, and is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


@pytest.hookimpl(trylast=True)  # Other hooks may add the mark.
def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session", autouse=True)
def private_temp_dir(tmp_path_factory):
    """Beam leaves directories behind for every pipeline. Here pytest removes them."""
    directory = str(tmp_path_factory.mktemp("tmp"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", directory)
        patch.setattr(tempfile, "tempdir", directory)
        yield


@pytest.fixture(scope="session")
def programs():
    """The directory of `joist` and the examples."""
    return Path(os.environ.get("JOIST_BIN") or HERE.parents[1] / "build" / "bin").resolve()


@pytest.fixture(scope="session")
def typescript_program(tmp_path_factory):
    return typescript.compile_program(tmp_path_factory.mktemp("typescript"))


@pytest.fixture
def joist(programs):
    """Runs the command to its end: joist("jobs", "--json", JOIST_TOKEN_FILE=path)."""

    def run(*arguments, **variables):
        return subprocess.run(
            [programs / "joist", *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


def stop_cleanly(server):
    assert server.stop() == 0, f"the server did not shut down cleanly:\n{server.log()[-4000:]}"


@pytest.fixture(scope="session")
def server(programs, tmp_path_factory):
    """The server that all tests share. It has two workers, whatever the machine."""
    shared = Server(programs / "joist", tmp_path_factory.mktemp("server"), ["--workers", "2"])
    yield shared
    stop_cleanly(shared)


@pytest.fixture
def start_server(programs, tmp_path_factory):
    """Starts servers for this test alone: start_server("--memory", "64MiB").

    Those that still run when the test ends must shut down cleanly.
    """
    started = []

    def start(*flags):
        started.append(Server(programs / "joist", tmp_path_factory.mktemp("server"), flags))
        return started[-1]

    yield start
    running = [private for private in started if private.process.returncode is None]
    for private in running:
        private.stop()
    for private in running:
        stop_cleanly(private)


@pytest.fixture
def nohup():
    """The programs that this test starts inherit an ignored SIGHUP."""
    former = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGHUP, former)


@pytest.fixture
def start_client(start_server):
    """Starts a server for this test alone, and returns a client of it."""
    from support.client import Client  # After the guards.

    return lambda *flags: Client(start_server(*flags))


@pytest.fixture
def client(start_client):
    return start_client("--workers", "2")


@pytest.fixture
def script(tmp_path):
    """Writes a shell script, and returns its path."""

    def write(body, name="worker.sh"):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o700)
        return path

    return write


@pytest.fixture(scope="session")
def prism(tmp_path_factory):
    """The endpoint of a Prism that all tests share."""
    from support import other_runners  # After the guards.

    with other_runners.prism(tmp_path_factory.mktemp("prism")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def python_job_server(tmp_path_factory):
    """The endpoint of one of Beam's Python job servers, which all tests share."""
    from support import other_runners  # After the guards.

    with other_runners.python_job_server(tmp_path_factory.mktemp("python-jobs")) as endpoint:
        yield endpoint


@pytest.fixture
def durable(programs, tmp_path):
    """A server with a state directory, which the test may kill and start again."""
    server = DurableServer(programs / "joist", tmp_path, ["--workers=2"])
    yield server
    was_running = server.current.process.returncode is None
    assert server.stop() == 0 or not was_running, server.log()[-4000:]


@pytest.fixture
def options(server):
    """Makes Beam's options for the shared server: options("--parallelism=1", streaming=True).

    With `on`, they are for that server instead.
    """
    from apache_beam.options.pipeline_options import PipelineOptions  # After the guards.

    def make(*flags, streaming=False, on=server):
        return PipelineOptions([*on.beam_flags(), *flags], streaming=streaming)

    return make


@pytest.fixture
def outcome(tmp_path):
    """Watches PCollections, so that the test can compare their contents after the job."""
    from support.outcome import Outcome  # After the guards.

    return Outcome(tmp_path)
