"""The command line of `joist serve` and `joist explain`."""

import json
import re

import apache_beam as beam
import grpc
import pytest
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs

from support.jobs import job_ids


def assert_one_line(result, text):
    assert result.returncode > 0
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert text in result.stderr


def test_a_port_in_use_is_one_clear_line(server, joist):
    port = server.endpoint.split(":")[1]
    assert_one_line(joist("serve", "--port", port), f"{server.endpoint}: Address already in use")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "serve or explain"),
        ("swerve", "swerve"),
        ("serve --prot 1", "--prot"),
        ("serve --port 70000", "--port"),
        ("serve --port 0 --workers 0", "--workers"),
        ("serve --port 0 --memory lots", "such as 512MiB"),
        ("serve --port 0 --engine steam", "flink or spark, not 'steam'"),
        ("serve --port 0 --temp_dir /dev/null/temp", "/dev/null/temp"),
        ("serve --port 0 --max-pipeline-size lots", "such as 64MiB"),
        ("serve --port 0 --max-nesting 1000", "--max-nesting"),
        ("status", "required"),
        ("boot", "--id"),
        ("boot --id 1 --provision_endpoint 127.0.0.1:0 --sdk cobol", "--sdk"),
        ("explain", "required"),
        ("explain /nonexistent/pipeline", "No such file"),
        ("explain /dev/null", "not a serialized Pipeline"),
        ("explain /dev/null --format poem", "text, json or dot"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_clear_line(joist, arguments, complaint):
    assert_one_line(joist(*arguments.split()), complaint)


def test_it_tells_its_version(joist):
    assert re.fullmatch(r"joist \d+\.\d+\.\d+\n", joist("--version").stdout)
    version = json.loads(joist("--version", "--json").stdout)["version"]
    assert joist("--version").stdout == f"joist {version}\n"


def test_explain_shows_a_file_or_a_job_at_the_jobs_own_level(
    start_server, options, joist, tmp_path
):
    server = start_server("--optimizer", "off")
    with beam.Pipeline(options=options(on=server)) as pipeline:
        pipeline | beam.Impulse() | "Parse" >> beam.Map(len) | "Print" >> beam.Map(repr)
    (job_id,) = job_ids(server.endpoint)
    job = [job_id, "--job_endpoint", server.endpoint]
    file = tmp_path / "pipeline.pb"
    with grpc.insecure_channel(server.endpoint) as channel:
        reply = stubs.JobServiceStub(channel).GetPipeline(api.GetJobPipelineRequest(job_id=job_id))
    file.write_bytes(reply.pipeline.SerializeToString())

    fused = joist("explain", file).stdout
    unfused = joist("explain", file, "--optimizer", "off").stdout

    assert "Parse" in fused
    assert fused != unfused
    assert joist("explain", *job).stdout == unfused
    assert joist("explain", *job, "--optimizer", "full").stdout == fused
    assert "Parse" in str(json.loads(joist("explain", file, "--format", "json").stdout))
    assert joist("explain", file, "--format", "dot").stdout.startswith("digraph")
    assert_one_line(joist("explain", "job-0", *job[1:]), "no job 'job-0'")
    server.stop()
    assert_one_line(joist("explain", *job), "Cannot reach a job server")
