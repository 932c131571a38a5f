"""A server that has run many jobs is as it was, and shares its workers fairly."""

import collections
import concurrent.futures
import os
import subprocess

import pytest
from apache_beam.portability.api import beam_runner_api_pb2 as model

from support.client import pipeline_in
from support.jobs import job_states
from support.processes import children_of, status_of
from support.waiting import wait_until

AT_ONCE = 20
SPARE_THREADS = 4
SPARE_DESCRIPTORS = 8
SPARE_MIB = 32


def footprint(pid):
    status = status_of(pid)
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    return {"MiB": status["VmRSS"] >> 10, "threads": status["Threads"], "fds": descriptors}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.full)])
def test_many_small_jobs_leave_nothing_behind(client, programs, endless, tmp_path, count):
    (tmp_path / "input.txt").write_text("to be or not to be\n")
    failing = pipeline_in("false")

    def counting(number):
        # Staging the same program for each job would take most of the time.
        program, file = programs / "wordcount", tmp_path / f"{number}.pb"
        flags = ["--input=input.txt", f"--output={number}/counts", f"--dump_pipeline={file}"]
        flags += [f"--environment_config={program}"] if number % 50 != 2 else []
        subprocess.run([program, *flags], cwd=tmp_path, check=True)
        return model.Pipeline.FromString(file.read_bytes())

    def run(number):
        kind = number % 10
        job_id = client.submit([failing, endless][kind] if kind < 2 else counting(number))
        if kind == 1:
            client.cancel(job_id)
        return client.finish(job_id).state

    pid = client.server.process.pid
    assert run(2) == "DONE"  # Loads the code that every job needs.
    before = footprint(pid)
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        states = collections.Counter(pool.map(run, range(10, 10 + count)))

    assert states == {"DONE": count * 8 // 10, "FAILED": count // 10, "CANCELLED": count // 10}
    assert (list(client.server.temp_dir.iterdir()), children_of(pid)) == ([], {})
    wait_until(lambda: footprint(pid)["threads"] <= before["threads"] + SPARE_THREADS, "idleness")
    after = footprint(pid)
    print(f"before: {before}, after {count} jobs: {after}")
    assert after["fds"] <= before["fds"] + SPARE_DESCRIPTORS
    assert after["MiB"] <= before["MiB"] + SPARE_MIB


def test_a_small_job_is_not_starved_by_a_large_one(
    client, programs, joist, saved_wordcount, tmp_path
):
    where = ["--job_endpoint", client.server.endpoint]
    hours = ["--trials=2000000000", "--output", tmp_path / "report", "--detach"]
    large = subprocess.check_output([programs / "monte_carlo", *hours, *where], text=True).strip()
    wait_until(
        lambda: '"running_bundles":2' in joist("status", large, "--json", *where).stdout,
        "the large job to take both workers",
    )

    assert joist("submit", saved_wordcount, "--wait", *where).returncode == 0
    assert job_states(client.server.endpoint)[large] == "RUNNING"
