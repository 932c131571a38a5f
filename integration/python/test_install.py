"""`cmake --install`, to a prefix of the test's own."""

import os
import subprocess

import pytest

from support.conformance import conform
from support.jobs import TIMEOUT_S
from support.server import Server


@pytest.fixture(scope="module")
def installed(programs, tmp_path_factory):
    """The directory of the installed programs, which has been moved since."""
    prefix = tmp_path_factory.mktemp("install") / "prefix"
    command = ["cmake", "--install", programs.parent, "--prefix", prefix, "--component", "runtime"]
    subprocess.run(command, check=True, timeout=TIMEOUT_S)
    return prefix.rename(prefix.with_name("moved")) / "bin"


def test_the_installed_kit_tests_the_installed_server(installed, tmp_path):
    server = Server(installed / "joist", tmp_path)
    try:
        flags = ["--filter=what/group/by_key", "--environment_type=PROCESS"]
        report = conform(installed, tmp_path, server.endpoint, *flags)
    finally:
        server.stop()

    assert report.outcomes() == {"what/group/by_key": "passed"}


def test_joist_boot_is_a_link_to_the_installed_joist(installed):
    result = subprocess.run(
        [installed / "joist-boot", "--id=worker"], capture_output=True, text=True, timeout=TIMEOUT_S
    )

    assert os.readlink(installed / "joist-boot") == "joist"
    assert "--provision_endpoint is required" in result.stderr
