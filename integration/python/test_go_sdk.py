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

# These run, and must fail: what the failure says, and why. Beam filters them out for Prism, Spark
# and Dataflow too. The counts are of one pane for each batch of elements that the test adds.
EAGER = "expects a trigger to fire between elements that arrive together, which none promises"
BEYOND_THE_MODEL = {
    "TestTriggerAfterAny": (r"collections\) = 2, want 5", EAGER),
    "TestTriggerAfterEach": (r"collections\) = 1, want 3", EAGER),
    "TestTriggerAfterEndOfWindow": (r"collections\) = 1, want 2", EAGER),
    "TestTriggerAlways": (r"1 unexpected entries .*\s+\+\+\+\s+6\s+=+\s+3 missing", EAGER),
    "TestTriggerOrFinally": (r"collections\) = 2, want 4", EAGER),
    "TestTriggerRepeat": (r"collections\) = 2, want 3", EAGER),
    "TestTriggerAfterProcessingTime": (
        r"0 unexpected entries .*\s+=+\s+1 missing entries .*\s+---\s+4\s",
        "expects another pane after its trigger has finished",
    ),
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
def test_beams_primitives(primitives, server, name):
    if name in LEFT_OUT:
        pytest.skip(LEFT_OUT[name])
    if name in BEYOND_THE_MODEL:
        symptom, reason = BEYOND_THE_MODEL[name]
        with pytest.raises(AssertionError, match=symptom):
            go_sdk.run_test(primitives, name, server.endpoint, LOOPBACK)
        pytest.xfail(reason)
    earlier_jobs = job_ids(server.endpoint)

    go_sdk.run_test(primitives, name, server.endpoint, LOOPBACK)

    assert job_ids(server.endpoint) - earlier_jobs
