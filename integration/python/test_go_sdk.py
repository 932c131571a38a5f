"""Beam's Go SDK on `joist serve`: our own pipelines, and its `primitives` integration tests."""

import json
from pathlib import Path

import pytest

from support import go_sdk
from support.jobs import job_ids

BEAM = Path(go_sdk.go("list", "-m", "-f", "{{.Dir}}", "github.com/apache/beam/sdks/v2").strip())
PRIMITIVES = BEAM / "go" / "test" / "integration" / "primitives"
LOOPBACK = ["--environment_type=LOOPBACK"]

# These two link Google Cloud's clients, which look for a metadata server.
CLOUD_FILES = {"primitives_test.go", "heap_dump_test.go"}

LEFT_OUT = {
    "TestOomParDo": "exhausts the memory, to see a container upload a heap dump to cloud storage",
    "TestDrain": "never ends by itself, and does not drain its job",
}

# These run, and must fail. Beam filters them out for Prism, Spark and Dataflow too.
EAGER = "expects a trigger to fire between elements that arrive together, which none promises"
BEYOND_THE_MODEL = {
    "TestTriggerAfterAny": EAGER,
    "TestTriggerAfterEach": EAGER,
    "TestTriggerAfterEndOfWindow": EAGER,
    "TestTriggerAlways": EAGER,
    "TestTriggerOrFinally": EAGER,
    "TestTriggerRepeat": EAGER,
    "TestTriggerAfterProcessingTime": "expects another pane after its trigger has finished",
}

pytestmark = pytest.mark.timeout(900)  # The first test also compiles.


@pytest.fixture(scope="session")
def pipelines(tmp_path_factory):
    return go_sdk.build_tests("pipelines", tmp_path_factory.mktemp("go") / "pipelines")


@pytest.fixture(scope="session")
def primitives(tmp_path_factory):
    directory = tmp_path_factory.mktemp("go")
    files = [file for file in PRIMITIVES.glob("*.go") if file.name not in CLOUD_FILES]
    added = {str(go_sdk.MODULE / "primitives" / file.name): str(file) for file in files}
    overlay = directory / "overlay.json"
    overlay.write_text(json.dumps({"Replace": added}))
    return go_sdk.build_tests("primitives", directory / "primitives", f"-overlay={overlay}")


@pytest.mark.parametrize("name", go_sdk.names_of_tests(go_sdk.MODULE.glob("pipelines/*.go")))
def test_a_pipeline_in_loopback(pipelines, server, name):
    go_sdk.run_test(pipelines, name, server.endpoint, LOOPBACK)


@pytest.mark.parametrize("name", ["TestWordCount", "TestFailedBundleIsRetried"])
def test_the_default_environment_runs_without_docker(pipelines, start_server, name):
    server = start_server("--without-docker")
    go_sdk.run_test(pipelines, name, server.endpoint, [f"--worker_binary={pipelines}"])


def test_boot_starts_the_staged_binary(pipelines, server, programs):
    config = json.dumps({"command": str(programs / "joist-boot")})
    flags = ["--environment_type=PROCESS", f"--environment_config={config}"]
    flags.append(f"--worker_binary={pipelines}")
    go_sdk.run_test(pipelines, "TestStateAndTimers", server.endpoint, flags)


@pytest.mark.full
@pytest.mark.parametrize("name", go_sdk.names_of_tests(PRIMITIVES.glob("*_test.go")))
def test_beams_primitives(primitives, server, name, request):
    if name in LEFT_OUT:
        pytest.skip(LEFT_OUT[name])
    if name in BEYOND_THE_MODEL:
        request.applymarker(pytest.mark.xfail(reason=BEYOND_THE_MODEL[name], strict=True))
    earlier_jobs = job_ids(server.endpoint)

    go_sdk.run_test(primitives, name, server.endpoint, LOOPBACK)

    assert job_ids(server.endpoint) - earlier_jobs
