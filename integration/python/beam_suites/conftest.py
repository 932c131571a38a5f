"""Sends Beam's tests to the shared server, and checks that they ran there and skipped nothing."""

import shlex
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.testing import test_pipeline

from beam_suites.exclusions import DEPARTS_FROM_JAVA, OUT_OF_REACH, SLOW
from support.jobs import job_ids


def look_up(item, table):
    return table.get(f"{item.cls.__name__}.{item.name}") or table.get(item.name)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent != Path(__file__).parent:
            continue
        if reason := look_up(item, OUT_OF_REACH):
            item.add_marker(pytest.mark.skip(reason))
        if reason := look_up(item, DEPARTS_FROM_JAVA):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
        if seconds := look_up(item, SLOW):
            item.add_marker(pytest.mark.full)
            item.add_marker(pytest.mark.timeout(seconds))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_listed = look_up(item, OUT_OF_REACH) or look_up(item, DEPARTS_FROM_JAVA)
    if report.skipped and not is_listed:
        report.outcome = "failed"
        report.longrepr = f"skipped without an entry in exclusions.py: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def point_test_pipelines_at_server(server, monkeypatch):
    """TestPipeline takes its flags from this setting, but not if a case gives its own options."""
    flags = shlex.join(server.beam_flags())
    monkeypatch.setattr(test_pipeline.TestPipeline, "pytest_test_pipeline_options", flags)
    construct = test_pipeline.TestPipeline.__init__

    def construct_with_flags(pipeline, runner=None, options=None, **kwargs):
        if options is not None:
            options = PipelineOptions(
                server.beam_flags(), **options.get_all_options(drop_default=True)
            )
        construct(pipeline, runner, options, **kwargs)

    monkeypatch.setattr(test_pipeline.TestPipeline, "__init__", construct_with_flags)


@pytest.fixture(autouse=True)
def runs_on_joist(server, monkeypatch):
    """Most cases assert only inside the pipeline, and would pass on any runner."""
    run = beam.Pipeline.run

    def run_only_on_joist(pipeline, *args, **kwargs):
        endpoint = pipeline.options.view_as(PortableOptions).job_endpoint
        if type(pipeline.runner) is not PortableRunner or endpoint != server.endpoint:
            pytest.fail(f"the pipeline would run on {pipeline.runner}")  # Not an Exception.
        return run(pipeline, *args, **kwargs)

    monkeypatch.setattr(beam.Pipeline, "run", run_only_on_joist)
    earlier_jobs = job_ids(server.endpoint)
    yield
    assert job_ids(server.endpoint) - earlier_jobs, "the server accepted no job"
