"""C++ pipelines on Beam's own job servers, in each environment that those can start."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import other_runners
from support.services import joist_service
from support.words import as_lines, count_words, random_text, read_shards

HERE = Path(__file__).resolve().parent
DOCKERFILE = HERE.parents[2] / "sdk-cpp" / "container" / "Dockerfile"
TEXT = random_text(seed=3, lines=2000)


@pytest.fixture
def run_wordcount(programs, tmp_path_factory):
    def run(endpoint, environment, config=""):
        directory = tmp_path_factory.mktemp("wordcount")
        (directory / "input").write_text(TEXT)
        output = directory / "output" / "counts"
        output.parent.mkdir()
        command = [programs / "wordcount", "--input", directory / "input", "--output", output]
        command += ["--job_endpoint", endpoint, "--environment_type", environment]
        command += ["--environment_config", config]
        return subprocess.run(command, capture_output=True, text=True, timeout=120), output

    return run


@pytest.fixture
def check_wordcount(run_wordcount):
    def check(*settings):
        result, output = run_wordcount(*settings)
        assert result.returncode == 0, result.stderr
        assert read_shards(output) == as_lines(count_words(TEXT))

    return check


@pytest.fixture
def entry_point(programs, tmp_path):
    """Does what the Dockerfile says, in a directory, and gives the command of its entry point."""
    recipe = DOCKERFILE.read_text().replace("${PROGRAM}", "wordcount")
    for source, target in re.findall(r"^COPY (\S+) /(\S+)$", recipe, re.MULTILINE):
        (tmp_path / target).parent.mkdir(parents=True)
        shutil.copy(programs / source, tmp_path / target)
    (program,) = json.loads(re.search(r"^ENTRYPOINT (.*)$", recipe, re.MULTILINE)[1])
    return tmp_path / program.lstrip("/")


@pytest.mark.parametrize(
    ("runner", "environment"),
    [("prism", "LOOPBACK"), ("prism", "PROCESS"), ("python_job_server", "LOOPBACK")],
)
def test_wordcount_runs(check_wordcount, runner, environment, request):
    check_wordcount(request.getfixturevalue(runner), environment)


@pytest.mark.parametrize("runner", ["prism", "python_job_server"])
def test_a_failure_names_its_transform_and_cause(programs, runner, request, tmp_path):
    (tmp_path / "input").write_text("1,2,3,4x\n")
    command = [programs / "medians", "--input", tmp_path / "input", "--output", tmp_path / "out"]
    command += ["--job_endpoint", request.getfixturevalue(runner), "--environment_type=LOOPBACK"]

    result = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert result.returncode == 1
    assert "'Map(UserAndAmount)' (medians.cc:" in result.stderr
    assert "not a number: '4x'" in result.stderr


def test_one_worker_pool_serves_the_jobs_of_three_runners(
    check_wordcount, entry_point, server, prism, python_job_server
):
    with joist_service(entry_point, "--worker_pool=127.0.0.1:0") as pool:
        for endpoint in (prism, python_job_server, server.endpoint):
            check_wordcount(endpoint, "EXTERNAL", pool)


def test_a_worker_pool_of_another_program_is_refused(run_wordcount, programs, server):
    with joist_service(programs / "medians", "--worker_pool=127.0.0.1:0") as pool:
        result, _ = run_wordcount(server.endpoint, "EXTERNAL", pool)

    assert result.returncode == 1
    assert "the worker is not the same build of the program" in result.stderr


def test_a_process_may_have_a_command_of_its_own(check_wordcount, entry_point, prism):
    check_wordcount(prism, "PROCESS", entry_point)


def test_the_entry_point_takes_the_arguments_that_beam_gives_a_container(
    check_wordcount, entry_point, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", f"{HERE / 'stand_in'}{os.pathsep}{os.environ['PATH']}")

    with other_runners.python_job_server(tmp_path) as endpoint:
        check_wordcount(endpoint, "DOCKER", entry_point)


def test_the_entry_point_needs_no_library_that_the_base_image_lacks(entry_point):
    headers = subprocess.run(["readelf", "-d", entry_point], capture_output=True, text=True)

    needed = set(re.findall(r"Shared library: \[(?:lib)?([\w+]+)", headers.stdout))
    assert "c" in needed
    assert needed <= {"c", "m", "ld"}
