"""What a server with a state directory keeps when it stops, and what it gives back."""

import signal
import subprocess

import pytest

from support import jobs
from support.durable_jobs import tally_result
from support.jobs import TIMEOUT_S, FinishedJob
from support.waiting import wait_until


def job_files(state_dir):
    return [*(state_dir / "jobs").iterdir(), *(state_dir / "progress").iterdir()]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_job_resumes_under_its_id_with_its_state_timers_and_metrics(durable, cpp, ending):
    job = cpp.submit_held(durable.endpoint)

    getattr(durable, ending)()
    cpp.release()
    durable.start()

    assert FinishedJob(durable.endpoint, job).state == "DONE"
    assert cpp.written() == tally_result(100)
    assert sorted(map(int, cpp.values("made"))) == list(range(100))
    assert jobs.committed_count(durable.endpoint, job, "seen") == 100
    assert job_files(durable.state_dir) == []


def test_finished_jobs_keep_their_states_messages_and_metrics(durable, cpp):
    done = cpp.submit(durable.endpoint)
    failed = cpp.submit(durable.endpoint, "--fail_at=3", "--output", "")
    before = {job: vars(FinishedJob(durable.endpoint, job)) for job in (done, failed)}

    durable.kill_and_restart()

    assert list(jobs.job_states(durable.endpoint).items()) == [(done, "DONE"), (failed, "FAILED")]
    assert {job: vars(FinishedJob(durable.endpoint, job)) for job in before} == before
    assert "this number is not welcome" in before[failed]["errors"][0]
    assert jobs.committed_count(durable.endpoint, done, "seen") == 100


def test_a_cancelled_job_stays_cancelled_and_gives_back_its_space(durable, cpp):
    job = cpp.submit_held(durable.endpoint)

    jobs.cancel(durable.endpoint, job)
    durable.kill_and_restart()

    assert FinishedJob(durable.endpoint, job).state == "CANCELLED"
    assert job_files(durable.state_dir) == []


def test_a_failed_job_keeps_its_files_until_it_is_cancelled(durable, cpp):
    job = cpp.submit(durable.endpoint, "--fail_at=3")
    assert FinishedJob(durable.endpoint, job).state == "FAILED"
    durable.kill_and_restart()
    assert len(job_files(durable.state_dir)) == 2

    jobs.cancel(durable.endpoint, job)

    assert job_files(durable.state_dir) == []
    assert jobs.job_states(durable.endpoint) == {job: "FAILED"}


def test_files_that_no_job_owns_are_swept_at_the_start(durable, cpp):
    job = cpp.submit_held(durable.endpoint)
    owned = job_files(durable.state_dir)
    durable.kill()
    for leftover in ("jobs/joist-job-unused/staged", "progress/job-0123"):
        (durable.state_dir / leftover).mkdir(parents=True)

    durable.start()

    assert sorted(job_files(durable.state_dir)) == sorted(owned)
    cpp.release()
    assert FinishedJob(durable.endpoint, job).state == "DONE"


@pytest.mark.parametrize("environment", ["PROCESS", "LOOPBACK"])
def test_a_waiting_client_follows_its_job_to_the_restarted_server(durable, cpp, environment):
    cpp.hold_at(40)
    client = cpp.start(f"--job_endpoint={durable.endpoint}", f"--environment_type={environment}")
    cpp.await_seen(40)

    durable.kill_and_restart()
    cpp.release()

    _, errors = client.communicate(timeout=TIMEOUT_S)
    assert client.returncode == 0, errors
    assert "Waiting for it to restart" in errors
    assert cpp.written() == tally_result(100)


def test_a_second_server_on_one_directory_is_refused(durable, cpp, programs):
    job = cpp.submit_held(durable.endpoint)

    command = [programs / "joist", "serve", "--port=0", f"--state-dir={durable.state_dir}"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)

    assert second.returncode == 1
    assert f"{durable.state_dir} is in use by another server" in second.stderr
    cpp.release()
    assert FinishedJob(durable.endpoint, job).state == "DONE"


def test_only_its_owner_can_enter_the_directory(durable):
    assert durable.state_dir.stat().st_mode & 0o077 == 0


def interrupt_embedded(cpp, number, *flags):
    cpp.hold_at(40)
    program = cpp.start("--state_dir=state", *flags)
    cpp.await_seen(40)
    program.send_signal(number)
    return program.communicate(timeout=TIMEOUT_S)[1]


@pytest.mark.parametrize("environment", ["LOOPBACK", "PROCESS"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_embedded_program_that_is_run_again_resumes(cpp, number, environment):
    errors = interrupt_embedded(cpp, number, f"--environment_type={environment}")
    assert ("the job was suspended" in errors) == (number == signal.SIGTERM)
    cpp.release()

    again = cpp.run("--state_dir=state", f"--environment_type={environment}")

    assert again.returncode == 0, again.stderr
    assert cpp.written() == tally_result(100)
    assert sorted(map(int, cpp.values("made"))) == list(range(100))
    assert job_files(cpp.directory / "state") == []


def test_an_unfinished_embedded_job_refuses_any_other_and_can_still_resume(cpp):
    interrupt_embedded(cpp, signal.SIGKILL)
    cpp.release()

    others = {
        "has other arguments": cpp.run("--state_dir=state", "--count=99"),
        "comes from another build": cpp.run("--state_dir=state", revision=2),
        "they differ in --optimizer": cpp.run("--state_dir=state", "--optimizer=off"),
        "this one has no transform": cpp.run("--state_dir=state", "--job=batch"),
        "this one is called 'other'": cpp.run("--state_dir=state", "--job_name=other"),
    }

    for reason, other in others.items():
        assert other.returncode == 1
        assert "holds the unfinished job 'numbers'" in other.stderr
        assert reason in other.stderr
    assert cpp.run("--state_dir=state").returncode == 0
    assert cpp.written() == tally_result(100)


def test_a_server_leaves_an_embedded_job_to_its_program(durable, cpp):
    durable.stop()
    interrupt_embedded(cpp, signal.SIGKILL)
    cpp.release()

    durable.start()
    wait_until(lambda: "only the program 'numbers' can resume it" in durable.log(), "a warning")
    assert list(jobs.job_states(durable.endpoint).values()) == ["STOPPED"]
    durable.stop()

    assert cpp.run("--state_dir=state").returncode == 0
    assert cpp.written() == tally_result(100)


def test_a_state_directory_belongs_to_the_server_not_to_its_client(cpp):
    result = cpp.run("--state_dir=state", "--job_endpoint=127.0.0.1:1")

    assert "With --job_endpoint, give it to `joist serve`" in result.stderr
