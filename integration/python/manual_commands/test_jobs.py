"""The manual's commands that run, inspect and update jobs on Joist's own engine."""

import json
import re
import shlex

import pytest

from manual_commands.blocks import block_with, follows
from support.durable_jobs import CppJobs, tally_result
from support.jobs import FinishedJob, job_states
from support.waiting import wait_until
from support.words import LICENSE, LICENSE_COUNTS, count_words, read_shards

ENDLESS_JOB = """
import sys

import apache_beam as beam
from apache_beam.transforms.periodicsequence import PeriodicImpulse

pipeline = beam.Pipeline(argv=sys.argv[1:])
pipeline | PeriodicImpulse(fire_interval=1) | "Format" >> beam.Map({})
pipeline.run()
"""


@follows(block_with("README.md", "quickstart"))
def test_the_quickstart_counts_words(terminal):
    terminal.fill_in("[FILE]", "LICENSE")

    assert f"the: {count_words(LICENSE)['the']}\n" in terminal.run()


@follows(block_with("operating.md", "joist submit"))
def test_a_dumped_pipeline_is_submitted(terminal, tmp_path):
    terminal.start_joist()

    *_, status = terminal.run_the_rest()

    assert read_shards(tmp_path / "tmp" / "counts") == LICENSE_COUNTS
    assert "DONE" in status


@follows(block_with("optimizer.md", "joist explain"))
def test_a_dumped_pipeline_is_explained(terminal):
    _, text, document = terminal.run_the_rest()

    assert re.search(r"(?m)^After: \d+ stages", text)
    assert json.loads(document)["after"]["stages"]


@follows(block_with("durable-jobs.md", "--state-dir"))
def test_a_durable_job_runs_with_a_server_and_without(terminal, tmp_path):
    (tmp_path / "books").mkdir()
    (tmp_path / "books" / "license").write_text(LICENSE)
    terminal.variables["HOME"] = str(tmp_path)
    terminal.start_joist()
    terminal.run()

    for place in ["served", "embedded"]:
        terminal.commands[0] = terminal.commands[0].replace("counts", f"{place}/counts")
        terminal.run()
        assert read_shards(tmp_path / place / "counts") == LICENSE_COUNTS
    assert (tmp_path / "joist-state" / "VERSION").exists()
    assert (tmp_path / "state" / "VERSION").exists()


@follows(block_with("durable-jobs.md", "./my_job"))
def test_a_cpp_job_is_updated(terminal, durable, programs, tmp_path):
    cpp = CppJobs(programs, tmp_path)
    old = cpp.submit_held(durable.endpoint, "--job_name=orders")
    terminal.fill_in("127.0.0.1:8099", durable.endpoint)
    terminal.fill_in("./my_job", shlex.join(cpp.command(revision=2)))

    new = terminal.run("--detach").strip()
    cpp.release()

    assert FinishedJob(durable.endpoint, new).state == "DONE"
    assert job_states(durable.endpoint)[old] == "UPDATED"
    assert cpp.written() == tally_result(100, updated_at=40)


@follows(block_with("durable-jobs.md", "my_job.py"))
def test_a_python_job_is_updated(terminal, start_server, tmp_path):
    server = start_server(f"--state-dir={tmp_path / 'state'}", "--without-docker")
    terminal.fill_in("127.0.0.1:8099", server.endpoint)
    terminal.commands.insert(0, terminal.commands[0].replace("--update", ""))

    for function in ["str", "repr"]:
        (tmp_path / "my_job.py").write_text(ENDLESS_JOB.format(function))
        terminal.run()

    expected = ["UPDATED", "RUNNING"]
    wait_until(lambda: list(job_states(server.endpoint).values()) == expected, "the update")


@pytest.mark.full
@follows(block_with("conformance.md", "joist conform"))
def test_the_conformance_kit_passes(terminal):
    terminal.start_joist()

    *_, filtered = terminal.run_the_rest()

    assert "when/late" in filtered
