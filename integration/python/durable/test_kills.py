"""Seeded kill -9 of the server and its workers: nothing is lost or doubled, and durable work is
not done again."""

import pytest

from support import jobs
from support.durable_jobs import GROUPS, Workbench, group_sums, tally_result
from support.durable_python_jobs import submit_tally
from support.jobs import FinishedJob
from support.killing import Killer, await_exit
from support.waiting import wait_until
from support.words import read_shards

# Enough that each kill finds the job under way.
NUMBERS_PER_KILL = 60
LONG = [pytest.mark.full, pytest.mark.timeout(1200)]


def few_then_fifty(kills, seeds):
    return [(0, kills), *(pytest.param(seed, 50, marks=LONG) for seed in range(1, seeds + 1))]


def check_done(server, job):
    finished = FinishedJob(server.endpoint, job)
    assert finished.state == "DONE", finished.errors
    assert jobs.job_ids(server.endpoint) == {job}


def kill_along(killer, server, job, bench, steps, kills):
    """The job waits at its last number for the kills, so that none comes after its end."""

    def progress():
        assert jobs.job_states(server.endpoint)[job] != "FAILED", server.log()[-4000:]
        return bench.progress()

    killer.strike_along(progress, steps, kills)


@pytest.mark.parametrize("productions", ["strong", "weak"])
@pytest.mark.parametrize(("seed", "kills"), few_then_fifty(kills=4, seeds=2))
def test_a_cpp_batch_job_writes_exact_files(durable, cpp, seed, kills, productions):
    count = max(kills * NUMBERS_PER_KILL, GROUPS)
    flags = ["--job=batch", f"--count={count}", "--pause_us=1000", f"--productions={productions}"]
    cpp.hold_at(count - 1)
    job = cpp.submit(durable.endpoint, *flags)
    killer = Killer(seed, durable)

    kill_along(killer, durable, job, cpp, 2 * (count - 1), kills)
    cpp.release()
    late_kills = max(kills // 10, 2)  # While it groups and writes, unless it is too quick for them.
    killer.strike_along(lambda: len(set(cpp.values("summed"))), GROUPS, late_kills)

    check_done(durable, job)
    assert read_shards(cpp.output / "copies" / "part") == sorted(map(str, range(count)))
    assert read_shards(cpp.output / "sums" / "part") == group_sums(count)
    assert jobs.committed_count(durable.endpoint, job, "seen") == count
    assert killer.server_kills > 0
    assert killer.worker_kills > 0
    if productions == "strong":
        assert cpp.remade_after_seen() == set()


@pytest.mark.parametrize(("seed", "kills"), few_then_fifty(kills=3, seeds=1))
def test_a_python_job_on_a_standalone_pool_is_exact(durable, pool, tmp_path, seed, kills):
    bench = Workbench(tmp_path)
    count = kills * NUMBERS_PER_KILL
    bench.hold_at(count - 1)
    job = submit_tally(durable, pool, bench, count, pause_s=0.005)
    killer = Killer(seed, durable, pool.workers)

    kill_along(killer, durable, job, bench, 2 * (count - 1), kills)
    bench.release()

    check_done(durable, job)
    assert bench.written() == tally_result(count)
    assert jobs.committed_count(durable.endpoint, job, "seen") == count
    assert killer.server_kills > 0
    assert killer.worker_kills > 0
    assert bench.remade_after_seen() == set()
    if kills == 50:  # This can take a minute.
        await_exit(killer.orphans)


def test_a_resumed_job_waits_for_its_pool(durable, pool, tmp_path):
    bench = Workbench(tmp_path)
    bench.hold_at(40)
    job = submit_tally(durable, pool, bench, 100, flags=["--parallelism=1"])
    bench.await_seen(40)
    (worker,) = pool.workers()

    durable.kill()
    await_exit([worker])
    pool.kill()
    durable.start()
    wait_until(lambda: f"Cannot reach the worker pool at {pool.endpoint}" in durable.log(), "news")
    assert jobs.job_states(durable.endpoint) == {job: "STOPPED"}
    bench.release()
    pool.start()

    check_done(durable, job)
    assert bench.written() == tally_result(100)
