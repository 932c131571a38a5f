"""One cluster of each engine, with a job server that uses it by default."""

import contextlib
import dataclasses
import os
from unittest import mock

import pytest

from support.cluster import Cluster
from support.durable_jobs import CppJobs
from support.server import Server
from support.spark_cluster import SparkCluster

CLUSTERS = {"spark": SparkCluster}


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


@pytest.fixture(params=CLUSTERS)
def engine_name(request):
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
