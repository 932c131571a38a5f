"""Beam's drain cases expect a job that is draining from its first bundle on."""

import threading
from typing import Any
from unittest import mock

import apache_beam as beam
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer as Pool

from support.jobs import TIMEOUT_S, FinishedJob, drain


class DrainedPipeline(beam.Pipeline):  # type: ignore[misc]
    """Keeps its LOOPBACK workers from starting until the server has taken the drain."""

    def __exit__(self, exc_type: Any, exc_val: Any, exc_tb: Any) -> None:
        if exc_type:
            return
        is_draining = threading.Event()
        start_worker = Pool.StartWorker

        def start_worker_later(*arguments: Any) -> Any:
            assert is_draining.wait(TIMEOUT_S)
            return start_worker(*arguments)

        endpoint = self.options.view_as(PortableOptions).job_endpoint
        with mock.patch.object(Pool, "StartWorker", start_worker_later):
            result = self.run()
        assert drain(endpoint, result._job_id) == "DRAINING"
        is_draining.set()
        job = FinishedJob(endpoint, result._job_id)
        result._cleanup()
        assert job.state == "DRAINED", job.errors
