"""The state directories of earlier versions open, and their jobs go on."""

import tarfile
from pathlib import Path

import pytest

from support import jobs
from support.durable_jobs import tally_result
from support.killing import DurableServer
from support.state_fixture import COUNT, FLAGS, HELD_AT

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=[1], autouse=True)
def unpacked(request, tmp_path):
    with tarfile.open(FIXTURES / f"version-{request.param}.tar.gz") as tar:
        tar.extractall(tmp_path)


def test_a_server_shows_both_jobs(programs, tmp_path, request):
    server = DurableServer(programs / "joist", tmp_path)
    request.addfinalizer(server.stop)

    states = jobs.job_states(server.endpoint)

    assert list(states.values()) == ["DONE", "STOPPED"]
    assert jobs.committed_count(server.endpoint, next(iter(states)), "seen") == COUNT


def test_todays_build_finishes_the_unfinished_job(cpp):
    """As an update, since the build that stored it is gone."""
    result = cpp.run(*FLAGS, f"--count={COUNT}", "--update", revision=2)

    assert result.returncode == 0, result.stderr
    assert sorted(cpp.values("result")) == tally_result(COUNT, updated_at=HELD_AT)
    assert sorted(map(int, cpp.values("made"))) == list(range(HELD_AT, COUNT))
