"""The PortableRunnerTest family."""

import pytest
from apache_beam.options.pipeline_options import DebugOptions, PortableOptions
from apache_beam.runners.portability import portable_runner_test as beams
from apache_beam.runners.portability.fn_api_runner import fn_runner_test as originals
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer as Pool

from beam_suites.cases import lift_skips
from beam_suites.draining import DrainedPipeline


class LoopbackTest(beams.PortableRunnerTest):
    @pytest.fixture(autouse=True)
    def _use_shared_server(self, server):
        type(self)._job_endpoint = server.endpoint

    def create_options(self):
        options = super().create_options()
        debug = options.view_as(DebugOptions)
        debug.add_experiment("disable_logging_submission_environment")
        # Python's timed flush races with the thread that writes, and so can drop output.
        debug.experiments = [name for name in debug.experiments if "data_buffer" not in name]
        options.view_as(PortableOptions).environment_type = "LOOPBACK"
        return options

    def create_pipeline(self, is_drain=False):
        if not is_drain:
            return super().create_pipeline()
        options = self.create_options()
        options.view_as(PortableOptions).environment_type = "LOOPBACK"  # Its start can be delayed.
        options.view_as(PortableOptions).environment_config = None
        return DrainedPipeline(self.get_runner(), options)

    # PortableRunnerTest replaces these with skips.
    test_draining_sdf_with_sdf_initiated_checkpointing = (
        originals.FnApiRunnerTest.test_draining_sdf_with_sdf_initiated_checkpointing
    )
    test_sdf_default_truncate_when_bounded = (
        originals.FnApiRunnerTest.test_sdf_default_truncate_when_bounded
    )
    test_sdf_default_truncate_when_unbounded = (
        originals.FnApiRunnerTest.test_sdf_default_truncate_when_unbounded
    )
    test_sdf_with_truncate = originals.FnApiRunnerTest.test_sdf_with_truncate

    def test_metrics(self):
        super().test_metrics(check_gauge=True, check_bounded_trie=True)


lift_skips(LoopbackTest)


@pytest.mark.full
class OptimizedByClientTest(LoopbackTest, beams.PortableRunnerOptimizedWithoutFusion):
    """The client lifts combiners, expands splittable DoFns and rewrites coders itself."""


@pytest.mark.full
class WorkerPoolTest(LoopbackTest, beams.PortableRunnerTestWithExternalEnv):
    """One pool starts the workers of all jobs, with their state caches on."""

    @classmethod
    def setUpClass(cls):
        # Beam's own pool has the timed flush.
        cls._worker_address, cls._worker_server = Pool.start(state_cache_size=100)

    def create_options(self):
        options = super().create_options()
        options.view_as(PortableOptions).environment_type = "EXTERNAL"
        return options


@pytest.mark.full
class SubprocessTest(LoopbackTest):
    """Every worker is a process of its own."""

    def create_options(self):
        options = super().create_options()
        options.view_as(DebugOptions).add_experiment("use_loopback_process_worker")
        return options
