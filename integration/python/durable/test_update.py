"""Replacing a job's code and keeping its state."""

import random
import signal
import time

import apache_beam as beam
import grpc
import pytest

from support import jobs
from support.durable_jobs import Workbench, tally_result
from support.durable_python_jobs import DoubleTally, submit_tally
from support.jobs import TIMEOUT_S, FinishedJob
from support.waiting import wait_until


def test_another_build_goes_on_from_the_state_of_the_first(durable, cpp):
    cpp.hold_at(40)
    client = cpp.start(f"--job_endpoint={durable.endpoint}")
    cpp.await_seen(40)
    (old,) = jobs.job_ids(durable.endpoint)

    new = cpp.submit(durable.endpoint, "--update", revision=2)
    assert client.wait(TIMEOUT_S) == 0
    durable.kill_and_restart()
    cpp.release()

    assert FinishedJob(durable.endpoint, new).state == "DONE"
    assert jobs.job_states(durable.endpoint) == {old: "UPDATED", new: "DONE"}
    assert cpp.written() == tally_result(100, updated_at=40)
    assert sorted(map(int, cpp.values("made"))) == list(range(100))
    assert not list((durable.state_dir / "jobs").iterdir())


def test_a_refused_update_gives_the_reason_and_leaves_the_job_running(durable, cpp):
    job = cpp.submit_held(durable.endpoint)
    reasons = {
        "--tally_name=Sum": "'Tally' holds state, and the new pipeline has no transform",
        "--mode=micro-batch": "a job cannot change its --mode",
        "--job_name=other": "no job of that name is running",
    }

    for flag, reason in reasons.items():
        result = cpp.run(f"--job_endpoint={durable.endpoint}", "--update", flag, revision=2)
        assert result.returncode == 1
        assert reason in result.stderr

    assert jobs.job_states(durable.endpoint) == {job: "RUNNING"}
    cpp.release()
    assert FinishedJob(durable.endpoint, job).state == "DONE"
    assert cpp.written() == tally_result(100)


def test_mended_code_takes_over_from_a_failed_job(durable, cpp):
    failed = cpp.submit_held(durable.endpoint, "--fail_at=40")
    cpp.hold_at(41)
    assert FinishedJob(durable.endpoint, failed).state == "FAILED"
    durable.kill_and_restart()
    cpp.release()

    mended = cpp.submit(durable.endpoint, "--update", revision=2)

    assert FinishedJob(durable.endpoint, mended).state == "DONE"
    assert cpp.written() == tally_result(100, updated_at=40)
    assert not list((durable.state_dir / "progress").iterdir())


def test_a_drain_that_failed_goes_on_in_the_update(durable, cpp):
    failed = cpp.submit_held(durable.endpoint)
    cpp.output.write_text("This file is in the way of the output's directory.")
    jobs.drain(durable.endpoint, failed)
    assert FinishedJob(durable.endpoint, failed).state == "FAILED"
    cpp.output.unlink()

    mended = cpp.submit(durable.endpoint, "--update", revision=2)

    assert FinishedJob(durable.endpoint, mended).state == "DRAINED"
    assert cpp.written() == tally_result(40)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 30))]
)
def test_after_a_kill_during_an_update_exactly_one_build_goes_on(durable, cpp, seed):
    old = cpp.submit_held(durable.endpoint)
    client = cpp.start(f"--job_endpoint={durable.endpoint}", "--update", "--detach", revision=2)
    wait_until(
        lambda: len(list((durable.state_dir / "jobs").iterdir())) > 1 or client.poll() == 0,
        "staging",
    )
    time.sleep(random.Random(seed).uniform(0, 0.3))  # Chooses the moment, and waits for nothing.

    durable.kill()
    client.wait(TIMEOUT_S)
    durable.start()
    cpp.release()

    *replaced, last = jobs.job_states(durable.endpoint).items()
    assert replaced in ([], [(old, "UPDATED")])
    assert replaced or client.returncode != 0
    assert FinishedJob(durable.endpoint, last[0]).state == "DONE"
    assert cpp.written() == tally_result(100, updated_at=40 if replaced else None)


def test_an_embedded_program_takes_over_with_update(cpp):
    cpp.hold_at(40)
    first = cpp.start("--state_dir=state")
    cpp.await_seen(40)
    first.send_signal(signal.SIGKILL)
    first.wait(TIMEOUT_S)
    cpp.release()

    second = cpp.run("--state_dir=state", "--update", revision=2)

    assert second.returncode == 0, second.stderr
    assert cpp.written() == tally_result(100, updated_at=40)


def test_a_server_that_stores_nothing_refuses_an_update(server, cpp):
    result = cpp.run(f"--job_endpoint={server.endpoint}", "--update")

    assert "--update needs a job whose state is stored" in result.stderr


def test_a_python_job_keeps_its_state_though_its_transforms_get_other_ids(durable, pool, tmp_path):
    bench = Workbench(tmp_path)
    bench.hold_at(40)
    old = submit_tally(durable, pool, bench, 100)
    bench.await_seen(40)

    with pytest.raises(grpc.RpcError, match=r"the windows of 'Tally.*' have changed"):
        submit_tally(durable, pool, bench, 100, flags=["--update"], window_s=7200)
    inserted = "Inserted" >> beam.Filter(bool).with_output_types(tuple[int, int])
    new = submit_tally(
        durable, pool, bench, 100, flags=["--update"], tally=DoubleTally(), before_tally=inserted
    )
    bench.release()

    assert FinishedJob(durable.endpoint, new).state == "DONE"
    assert jobs.job_states(durable.endpoint) == {old: "UPDATED", new: "DONE"}
    assert bench.written() == tally_result(100, updated_at=40)
