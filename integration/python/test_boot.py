"""`joist boot`: which harness it starts, and its work under another runner."""

import os
import subprocess

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.environments import ProcessEnvironment

from support.client import Client
from support.environments import failure, pipeline_in, process_flags, run, write_script
from support.waiting import wait_until

NO_SUCH_PYTHON = "beam:version:sdk_base:apache/beam_python3.2_sdk:2.1.0"


@pytest.fixture
def boot_with(programs, tmp_path):
    """Makes a command that is `joist boot` with some more flags."""

    def make(flags):
        return write_script(tmp_path / "boot", f'exec {programs}/joist boot "$@" {flags}')

    return make


def test_the_variable_overrides_the_pipelines_sdk(server, programs, tmp_path):
    write_script(tmp_path / "bin/java", 'echo "java got $*" >&2; exit 1')
    variables = {"JOIST_SDK": "java", "JAVA_HOME": str(tmp_path)}
    command = str(programs / "joist-boot")
    environment = ProcessEnvironment(command, env=variables, capabilities=[NO_SUCH_PYTHON])

    message = failure(server, pipeline_in(environment))

    assert "java got" in message
    assert "org.apache.beam.fn.harness.FnHarness" in message


@pytest.mark.parametrize(
    ("options", "trusted"),
    [
        ({}, "java.math.BigDecimal,java.math.BigInteger,"),
        ({"avro_serializable_classes": ["my.Money", "my.Day"]}, "my.Money,my.Day "),
    ],
)
def test_java_is_told_which_classes_avro_may_decode(options, trusted, server, programs, tmp_path):
    write_script(tmp_path / "bin/java", 'echo "java got $*" >&2; exit 1')
    variables = {"JOIST_SDK": "java", "JAVA_HOME": str(tmp_path)}
    environment = ProcessEnvironment(str(programs / "joist-boot"), env=variables)
    client = Client(server)

    job = client.finish(client.submit(pipeline_in(environment), **options))

    assert f"-Dorg.apache.avro.SERIALIZABLE_CLASSES={trusted}" in job.errors[0]


def test_the_link_has_its_own_help(programs):
    command = [programs / "joist-boot", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout

    assert "--provision_endpoint" in text
    assert "serve" not in text


def test_the_flag_overrides_the_variable(server, boot_with):
    environment = ProcessEnvironment(str(boot_with("--sdk python")), env={"JOIST_SDK": "go"})
    assert run(server, pipeline_in(environment)).state == "DONE"


def test_the_flag_can_ask_for_go(server, boot_with):
    environment = ProcessEnvironment(str(boot_with("--sdk go")))
    assert "The Go pipeline staged no worker" in failure(server, pipeline_in(environment))


def test_boot_serves_another_runner_and_leaves_no_files(prism, outcome, boot_with, tmp_path):
    files = tmp_path / "workers"
    flags = ["--runner=PortableRunner", f"--job_endpoint={prism}"]
    flags += process_flags(boot_with(f"--semi_persist_dir={files}"))
    flags.append("--experiments=disable_logging_submission_environment")

    with beam.Pipeline(options=PipelineOptions(flags)) as pipeline:
        counts = pipeline | beam.Impulse() | beam.Map(lambda _: len(os.listdir(files)))
        outcome.watch("directories", counts)

    outcome.expect("directories", [1])
    wait_until(lambda: not os.listdir(files), "the worker's directory to go")
