"""`joist conform`: on Joist, on servers that misbehave, and on its command line."""

import functools
import json
import os
import shutil
import signal
import stat
import subprocess
from xml.etree import ElementTree

import pytest

from support.conformance import conform, fake_runner
from support.jobs import TIMEOUT_S
from support.other_runners import free_port
from support.processes import children_of

GROUPS = ["what", "where", "when", "how", "state", "timers", "splitting", "metrics", "retry"]


@pytest.fixture
def run(programs, tmp_path):
    return functools.partial(conform, programs, tmp_path)


@pytest.fixture
def command(programs):
    def run_command(*flags, joist=programs / "joist", **options):
        return subprocess.run(
            [joist, "conform", *flags], capture_output=True, text=True, timeout=TIMEOUT_S, **options
        )

    return run_command


def test_joist_passes_every_case(server, run, command):
    report = run(server.endpoint)

    assert report.not_passed() == {}
    assert list(report.cases) == command("--list").stdout.split()  # So no name is used twice.
    assert len(report.cases) >= 150
    assert list(dict.fromkeys(name.split("/")[0] for name in report.cases)) == GROUPS
    assert report.text.splitlines()[-1] == f"{len(report.cases)} passed, 0 failed"
    assert report.status == 0


@pytest.mark.full
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "flags",
    ["--engine direct", "--optimizer off", "--parallelism 1", "--environment_type PROCESS"],
)
def test_joist_passes_every_case_with_other_options(server, run, flags):
    assert run(server.endpoint, *flags.split()).not_passed() == {}


def test_cases_run_in_worker_processes(server, run):
    report = run(server.endpoint, "--environment_type", "PROCESS", "--filter", "retry/*/twice")
    assert report.outcomes() == {"retry/bundle/twice": "passed"}


@pytest.fixture(scope="module")
def idle_run(programs, tmp_path_factory):
    """The report on a runner that calls every job done at once, and what it was sent."""
    with fake_runner(lambda job: "succeed") as runner:
        report = conform(programs, tmp_path_factory.mktemp("idle"), runner.endpoint, "--engine=x")
    return report, runner.submitted


def test_a_runner_that_does_nothing_passes_no_case(idle_run):
    report, _ = idle_run
    assert report.text.splitlines()[-1] == f"0 passed, {len(report.cases)} failed"
    assert report.status == 1


def test_pipelines_are_standard_and_carry_the_options(idle_run):
    report, submitted = idle_run
    assert len({request.job_name for request in submitted}) == len(report.cases)
    for request in submitted:
        transforms = request.pipeline.components.transforms.values()
        urns = {transform.spec.urn for transform in transforms} | {*request.pipeline.requirements}
        assert all(urn.startswith("beam:") for urn in urns - {""}), request.job_name
        assert request.pipeline_options["beam:option:engine:v1"] == "x"


def test_the_reports_tell_outcomes_apart(run, tmp_path):
    conducts = {
        "what/flatten/one_input": ("succeed", "wrong result"),
        "what/group/by_key": ("reject", "refused"),
        "where/sliding/gaps": ("hang", "timed out"),
        "when/count/always": ("fail", "refused"),
        "state/bag/clear": ("vanish", "aborted"),
        "retry/failure/ends_the_job": ("succeed", "aborted"),  # Nobody is left to ask.
    }
    by_job = {name.replace("/", "-").replace("_", "-"): how for name, (how, _) in conducts.items()}
    junit = tmp_path / "report.xml"
    with fake_runner(by_job.get) as runner:
        filters = [f"--filter={name}" for name in conducts]
        report = run(runner.endpoint, "--timeout=3", "--junit", junit, *filters)

    expected = {name: outcome for name, (_, outcome) in conducts.items()}
    assert report.outcomes() == expected
    assert report.cases["when/count/always"]["detail"] == runner.ERROR
    assert runner.cancelled == ["where-sliding-gaps"]
    assert json.loads((tmp_path / "report.json").read_text())["groups"]["what"] == {
        "passed": 0,
        "wrong result": 1,
        "refused": 1,
        "timed out": 0,
        "aborted": 0,
    }

    lines = [" ".join(line.split()) for line in report.text.splitlines()]
    assert {f"{outcome} {name}" for name, outcome in expected.items()} < set(lines)
    assert "group cases passed wrong result refused timed out aborted" in lines
    assert lines[-3:] == ["all 6 0 1 2 1 2", "", "0 passed, 6 failed"]

    suites = ElementTree.parse(junit).getroot()
    assert {test.get("name"): test[0].get("type") for test in suites.iter("testcase")} == expected
    assert [suites.get(count) for count in ("tests", "failures", "errors")] == ["6", "1", "5"]


def test_a_job_that_fails_before_the_dofn_runs_is_not_the_expected_failure(run):
    with fake_runner(lambda job: "fail") as runner:
        report = run(runner.endpoint, "--filter", "retry/failure")
    assert set(report.outcomes().values()) == {"refused"}


@pytest.fixture
def hanging_kit(programs, tmp_path):
    """The kit's process, while the first of its two cases hangs, and the runner."""
    with fake_runner(lambda job: "hang" if job.endswith("gaps") else "reject") as runner:
        flags = ["--job_endpoint", runner.endpoint, "--shared_dir", tmp_path]
        filters = ["--filter", "where/sliding/gaps", "--filter", "when/count/always"]
        command = [programs / "joist", "conform", *flags, *filters]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as kit:
            try:
                assert runner.is_hanging.wait(TIMEOUT_S)
                yield kit, runner
            finally:
                kit.kill()


def test_the_kit_goes_on_when_a_case_crashes(hanging_kit):
    kit, _ = hanging_kit
    (case,) = children_of(kit.pid)
    os.kill(case, signal.SIGKILL)

    text = " ".join(kit.communicate(timeout=TIMEOUT_S)[0].split())

    assert "aborted where/sliding/gaps the case's process ended without a verdict (Killed)" in text
    assert "refused when/count/always" in text


@pytest.mark.usefixtures("nohup")
def test_the_kit_outlives_its_terminal_under_nohup(hanging_kit):
    kit, _ = hanging_kit
    (case,) = children_of(kit.pid)

    kit.send_signal(signal.SIGHUP)
    os.kill(case, signal.SIGKILL)

    assert kit.communicate(timeout=TIMEOUT_S)[0].endswith("0 passed, 2 failed\n")


def test_an_interrupt_cancels_the_job_and_leaves_no_files(hanging_kit, tmp_path):
    kit, runner = hanging_kit
    kit.terminate()

    assert kit.wait(TIMEOUT_S) == 2
    assert runner.cancelled == ["where-sliding-gaps"]
    assert len(runner.submitted) == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "mode"), [(["--shared_dir=."], 0o1777), ([], 0o700)], ids=["given", "by default"]
)
def test_only_a_shared_directory_passes_its_mode_on(programs, tmp_path, monkeypatch, flags, mode):
    tmp_path.chmod(0o1777)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    modes = []

    def look_and_reject(_job):
        directories = [path for path in tmp_path.rglob("*") if path.is_dir()]
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in directories)
        return "reject"

    with fake_runner(look_and_reject) as runner:
        conform(programs, tmp_path, runner.endpoint, "--filter=what/group/by_key", *flags)

    assert modes == [mode] * 3  # The kit's own, that of its check of the server, and the case's.


def test_a_filter_is_a_group_a_topic_or_a_glob(command):
    names = command("--list").stdout.split()

    def picked(*filters):
        return command("--list", *(f"--filter={text}" for text in filters)).stdout.split()

    assert picked("how") == [name for name in names if name.startswith("how/")]
    assert picked("*session*") == [name for name in names if "session" in name]
    assert picked("retry", "when/late") == [
        name for name in names if name.startswith(("when/late/", "retry/"))
    ]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "--job_endpoint"),
        ("--job_endpoint {closed}", "cannot reach a job server at 127.0.0.1:"),
        ("--job_endpoint {closed} --filter wh", "'wh' matches no case"),
        ("--job_endpoint {closed} --timeout 0", "--timeout"),
        ("--job_endpoint {closed} --detach", "--detach"),
        ("--job_endpoint {closed} --junit /nonexistent/report", "/nonexistent/report"),
        ("--job_endpoint {closed} --shared_dir /nonexistent", "/nonexistent"),
        ("--fitler what", "--fitler"),
    ],
)
def test_a_mistake_is_one_clear_line(command, flags, complaint):
    result = command(*flags.format(closed=f"127.0.0.1:{free_port()}").split())
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert complaint in result.stderr


def test_the_kit_is_found_on_the_path_if_it_is_not_beside_joist(command, programs, tmp_path):
    alone = shutil.copy(programs / "joist", tmp_path)

    missing = command("--list", joist=alone, env={"PATH": str(tmp_path)})
    found = command("--list", joist=alone, env={"PATH": str(programs)})

    assert missing.returncode > 0
    assert "Cannot run joist-conform" in missing.stderr
    assert "what/group/by_key" in found.stdout.split()


@pytest.mark.parametrize(
    ("runner", "case"),
    [
        ("prism", "when/late/fires_a_pane_for_each_element"),
        ("prism", "metrics/counter/by_transform"),  # It reads metrics only by short id.
        ("prism", "retry/failure/reports_the_workers_message"),  # It sends FAILED first.
        ("python_job_server", "what/flatten/nested"),  # It makes a stage with no function.
        ("python_job_server", "where/timestamps/survive_a_reshuffle"),  # It runs the fallback.
        ("python_job_server", "state/ordered_list/is_sorted"),  # It takes no range on an append.
    ],
)
def test_cases_pass_on_beams_own_runners(request, run, runner, case):
    assert run(request.getfixturevalue(runner), "--filter", case).not_passed() == {}
