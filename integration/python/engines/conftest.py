"""One cluster of each engine, with a job server that uses it by default."""

import contextlib
import dataclasses
import os
from unittest import mock

import pytest

from support.cluster import Cluster
from support.durable_jobs import CppJobs
from support.flink_cluster import FlinkCluster
from support.server import Server
from support.spark_cluster import SparkCluster

CLUSTERS = {"flink": FlinkCluster, "spark": SparkCluster}


@dataclasses.dataclass
class Engine:
    cluster: Cluster
    server: Server


@pytest.fixture(scope="package")
def start_engine(programs, tmp_path_factory):
    """start_engine("spark") starts it only for the first test that asks."""
    engines = {}

    def start(name):
        if name not in engines:
            cluster = CLUSTERS[name](tmp_path_factory.mktemp(name))
            stack.callback(cluster.close)
            with mock.patch.dict(os.environ, cluster.environment):
                server = Server(programs / "joist", cluster.directory, cluster.flags())
            stack.callback(server.stop)
            engines[name] = Engine(cluster, server)
        return engines[name]

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="package", params=CLUSTERS)
def engine_name(request):
    """The scope keeps an engine's tests together, since Spark's driver exits when it is idle."""
    return request.param


@pytest.fixture
def cluster_class(engine_name):
    return CLUSTERS[engine_name]


@pytest.fixture
def cluster(start_engine, engine_name, monkeypatch):
    """A server that the test starts afterwards can use it too."""
    running = start_engine(engine_name).cluster
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    return running


@pytest.fixture
def server(start_engine, engine_name):
    return start_engine(engine_name).server


@pytest.fixture
def cpp(programs, tmp_path):
    jobs = CppJobs(programs, tmp_path)
    yield jobs
    jobs.close()


@pytest.fixture
def error_of(engine_name, cpp):
    """The message of a job that fails before any of the user's code has run."""

    def run(*flags):
        result = cpp.run(f"--engine={engine_name}", *flags)
        assert result.returncode == 1, result.stderr
        assert cpp.steps() == []
        return result.stderr

    return run
