"""Sends Beam's tests to the shared server, and checks that they ran there and skipped nothing."""

import shlex
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PortableOptions
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.testing import test_pipeline

from beam_suites.exclusions import OUT_OF_REACH, SLOW, UNBOUNDED_AND_FAILING
from support.jobs import job_ids


def look_up(item, table):
    return table.get(f"{item.cls.__name__}.{item.name}") or table.get(item.name)


def reason_to_skip(item):
    return look_up(item, OUT_OF_REACH) or look_up(item, UNBOUNDED_AND_FAILING)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent != Path(__file__).parent:
            continue
        if reason := reason_to_skip(item):
            item.add_marker(pytest.mark.skip(reason))
        if seconds := look_up(item, SLOW):
            item.add_marker(pytest.mark.full)
            item.add_marker(pytest.mark.timeout(seconds))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not reason_to_skip(item):
        report.outcome = "failed"
        report.longrepr = f"skipped without an entry in exclusions.py: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def runs_on_joist(server, monkeypatch):
    """Many cases assert only inside the pipeline, and would pass on any runner."""
    flags = shlex.join(server.beam_flags())
    monkeypatch.setattr(test_pipeline.TestPipeline, "pytest_test_pipeline_options", flags)
    destinations = set()
    run = beam.Pipeline.run

    def record_and_run(pipeline, *args, **kwargs):
        endpoint = pipeline.options.view_as(PortableOptions).job_endpoint
        destinations.add((type(pipeline.runner), endpoint))
        return run(pipeline, *args, **kwargs)

    monkeypatch.setattr(beam.Pipeline, "run", record_and_run)
    earlier_jobs = job_ids(server.endpoint)
    yield
    assert destinations == {(PortableRunner, server.endpoint)}
    assert job_ids(server.endpoint) - earlier_jobs, "the server accepted no job"
