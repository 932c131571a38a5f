import json

import pytest

from java_sdk.junit import JUnit
from support import java


@pytest.fixture(scope="package")
def junit(tmp_path_factory):
    """The JVM that all cases share."""
    shared = JUnit(tmp_path_factory.mktemp("junit"), java.jars("beam-tests"))
    yield shared
    shared.stop()


@pytest.fixture
def server_without_docker(start_server, monkeypatch):
    """A server that starts JVMs of its own."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", " ".join([*java.QUICK_JVM, java.ONLY_LOCALHOST]))
    return start_server("--workers", "2", "--without-docker")


@pytest.fixture
def environment_flags(programs):
    """By name, the flags for each way to start workers. With none, Beam asks for its own image."""
    boot = json.dumps({"command": str(programs / "joist-boot")})
    return {
        "loopback": ["--defaultEnvironmentType=LOOPBACK"],
        "default": [],
        "boot": ["--defaultEnvironmentType=PROCESS", f"--defaultEnvironmentConfig={boot}"],
    }
