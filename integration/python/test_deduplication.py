"""De-duplication by the runner, behind a source that delivers until it is acknowledged."""

from apache_beam.metrics import MetricsFilter

from support.jobs import FinishedJob, drain
from support.message_queue import MessageQueue


def counter(job, name):
    (found,) = job.metrics().query(MetricsFilter().with_step("Once").with_name(name))["counters"]
    return found.committed


def test_records_that_come_again_pass_once(server, options, outcome, tmp_path):
    queue = MessageQueue(tmp_path / "queue")
    job = queue.read_once(options(streaming=True), outcome)

    for numbers in range(300), range(200, 400):
        queue.publish(numbers)
        queue.await_backlog()
    drain(server.endpoint, job._job_id)

    assert FinishedJob(server.endpoint, job._job_id).state == "DRAINED"
    outcome.expect("numbers", range(400))
    assert counter(job, "duplicates_dropped") >= 100
    assert counter(job, "store_reads") <= counter(job, "duplicates_dropped") + 4
