"""The report of a failed C++ bundle, and its replay."""

import re
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "cpp" / "debugging" / "failing_jobs.cc"
IN_PROCESSES = "--environment_type=PROCESS"
ODD_TOTAL = sum(range(1, 2000, 2))


def label(name):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    (line,) = (number for number, text in lines if f'Named("{name}"' in text)
    return f"(failing_jobs.cc:{line})"


def calls_in(report):
    return re.findall(r"(?m)^ +(\S.*) \[\S*0x[0-9a-f]+\]$", report)


def last_report(result):
    """Without the warnings about earlier attempts."""
    return result.stderr.rpartition("failing_jobs: ")[2]


def saved_file(result):
    return Path(re.findall(r"--replay_bundle (\S+)", result.stderr)[-1])


@pytest.fixture
def run(programs, tmp_path):
    def start(*flags, under=()):
        return subprocess.run(
            [*under, programs / "failing_jobs", *flags],
            cwd=tmp_path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
            capture_output=True,
            text=True,
            timeout=120,
        )

    return start


@pytest.fixture
def save(run):
    """Runs a job that fails, and returns the file of a bundle that did."""
    return lambda *flags: saved_file(run(*flags, "--save_failed_bundles=saved"))


def test_a_stuck_bundle_is_reported_in_its_transform_and_given_up(run):
    result = run("--where=map", "--how=hang", "--stuck_timeout=2")

    assert result.returncode == 1
    assert "A bundle has been stuck in 'Check'" in result.stderr
    assert "--stuck_timeout" in last_report(result)


@pytest.mark.parametrize(
    ("how", "cause", "culprit"),
    [
        ("throw", "an unwelcome number", "Misbehave"),
        ("segfault", "Segmentation fault", "Misbehave"),
        ("overflow", "Segmentation fault", "Descend"),
        ("abort", "Aborted", "Misbehave"),
    ],
)
def test_a_report_has_the_transform_the_element_and_the_stack(run, how, cause, culprit):
    result = run("--where=map", f"--how={how}", IN_PROCESSES)

    report = last_report(result)
    assert result.returncode == 1
    assert cause in report
    assert f"'Check' {label('Check')}" in report
    assert "  element: 1234\n" in report
    calls = calls_in(report)
    assert culprit in next(call for call in calls if how != "abort" or "anonymous" in call)
    if how != "overflow":
        assert any("ParDoOperator" in call for call in calls)
        assert not any("Source" in call for call in calls), "it should end with the transform"


def test_a_crash_inside_the_program_is_reported_before_it_ends(run):
    result = run("--where=map", "--how=segfault")

    assert result.returncode == -signal.SIGSEGV
    assert result.stderr.startswith(f"crashed in 'Check' {label('Check')}\n")
    assert "Misbehave" in calls_in(result.stderr)[0]
    assert "  element: 1234\n" in result.stderr


def test_a_combiner_reports_its_input(run):
    report = last_report(run("--where=combiner", "--how=throw"))

    assert f'{label("Add")} failed: an unwelcome number\n  element: ("even", 1234)\n' in report


@pytest.mark.parametrize("engine", ["local", "direct"])
def test_a_replay_has_the_state_the_timers_and_the_side_input(run, save, engine):
    file = save("--where=timer", "--how=throw", f"--engine={engine}", "--direct_seed=1")

    replay = run("--replay_bundle", file)

    assert replay.returncode == 1
    assert replay.stderr.startswith(
        f"failing_jobs: 'Tally' {label('Tally')} failed: {ODD_TOTAL} exceeds 99\n"
        "  timer: 'due', due at 5 ms\n"
        '  key: "odd"\n'
    )
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]


@pytest.mark.parametrize(("how", "stop"), [("throw", "SIGTRAP"), ("segfault", "SIGSEGV")])
def test_gdb_stops_a_replay_in_the_users_code(run, save, server, how, stop):
    file = save("--where=map", f"--how={how}", f"--job_endpoint={server.endpoint}")
    steps = ["set debuginfod enabled off", "run", "backtrace", "info threads", "continue"]
    gdb = ["gdb", "--batch", "--nx", *(f"--eval-command={step}" for step in steps), "--args"]

    replay = run(f"--replay_bundle={file}", under=gdb)

    assert f"received signal {stop}" in replay.stdout, replay.stderr
    assert re.search(r"(?ms)^#\d+ [^\n]*Misbehave.*^#\d+ [^\n]* main ", replay.stdout)
    assert len(re.findall(r"(?m)^[* ] \d+ +(Thread|process) ", replay.stdout)) == 1
    assert "  element: 1234\n" in replay.stderr


def test_another_build_may_replay_a_bundle(run, save, programs):
    file = save("--where=map", "--how=segfault")
    notes = subprocess.check_output(["readelf", "--notes", programs / "failing_jobs"], text=True)
    build = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    file.write_bytes(file.read_bytes().replace(build, build[::-1]))

    replay = run("--replay_bundle", file)

    assert "another build saved this bundle" in replay.stderr
    assert "  element: 1234\n" in replay.stderr


def test_a_replay_that_does_not_fail_says_so(run, save):
    file = save("--where=map", "--how=abort")
    file.write_bytes(file.read_bytes().replace(b"abort", b"never"))

    replay = run("--replay_bundle", file)

    assert replay.returncode == 0
    assert replay.stderr == "failing_jobs: the bundle ran without a failure\n"


def test_a_good_job_saves_nothing(run, tmp_path):
    result = run("--where=timer", "--how=never", "--save_failed_bundles=saved")

    assert (result.returncode, result.stderr) == (0, "")
    assert list((tmp_path / "saved").iterdir()) == []


def test_a_bundle_that_cannot_be_saved_still_runs(run, tmp_path):
    (tmp_path / "saved").write_text("in the way")

    report = last_report(run("--where=map", "--how=throw", "--save_failed_bundles=saved"))

    assert "  element: 1234\n" in report
    assert f"the bundle was not saved: cannot write in {tmp_path / 'saved'}" in report


@pytest.mark.parametrize(
    ("flags", "cause"),
    [([], "needs a file"), (["absent"], "No such file"), ([SOURCE], "--save_failed_bundles")],
)
def test_a_bad_file_is_one_line(run, flags, cause):
    result = run("--replay_bundle", *flags)

    assert result.returncode == 2
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
