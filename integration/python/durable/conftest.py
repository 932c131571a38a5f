import pytest

from support.durable_jobs import CppJobs
from support.killing import PythonWorkerPool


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
