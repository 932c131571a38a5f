import pytest

from support.durable_jobs import CppJobs
from support.killing import DurableServer, PythonWorkerPool


@pytest.fixture
def durable(programs, tmp_path):
    """A server with a state directory, which the test may kill and start again."""
    server = DurableServer(programs / "joist", tmp_path, ["--workers=2"])
    yield server
    was_running = server.current.process.returncode is None
    assert server.stop() == 0 or not was_running, server.log()[-4000:]


@pytest.fixture
def cpp(programs, tmp_path):
    jobs = CppJobs(programs, tmp_path)
    yield jobs
    jobs.close()


@pytest.fixture
def pool(tmp_path):
    workers = PythonWorkerPool(tmp_path)
    yield workers
    workers.kill()
