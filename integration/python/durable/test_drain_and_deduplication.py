"""Record ids and a drain, through kill -9 of the server."""

import apache_beam as beam
import pytest

from support import jobs
from support.jobs import FinishedJob
from support.message_queue import MessageQueue
from support.ticks import ticks_every
from support.waiting import wait_until


@pytest.mark.parametrize("productions", ["strong", "weak"])
def test_no_record_is_lost_or_doubled_through_kills(
    productions, durable, options, outcome, tmp_path
):
    queue = MessageQueue(tmp_path / "queue")
    flags = options(f"--productions={productions}", streaming=True, on=durable.current)
    job = queue.read_once(flags, outcome)._job_id

    for end in 400, 800:
        queue.publish(range(end))
        queue.await_backlog(most=end // 2)
        durable.kill_and_restart()
        queue.await_backlog()
    queue.publish(range(1000))
    queue.await_backlog()
    jobs.drain(durable.endpoint, job)

    assert FinishedJob(durable.endpoint, job).state == "DRAINED"
    outcome.expect("numbers", range(1000))
    assert jobs.committed_count(durable.endpoint, job, "duplicates_dropped") >= 1200


def test_a_drain_goes_on_after_a_kill(durable, options, tmp_path):
    started, released = tmp_path / "started", tmp_path / "released"

    def hold(_):
        started.touch()
        wait_until(released.exists, "the test to release the job")

    pipeline = beam.Pipeline(options=options(streaming=True, on=durable.current))
    pipeline | ticks_every(3600) | beam.Map(hold)
    job = pipeline.run()._job_id
    wait_until(started.exists, "the first impulse")
    assert jobs.drain(durable.endpoint, job) == "DRAINING"

    durable.kill()
    released.touch()
    durable.start()

    assert FinishedJob(durable.endpoint, job).state == "DRAINED"
    durable.kill_and_restart()
    assert jobs.job_states(durable.endpoint) == {job: "DRAINED"}
