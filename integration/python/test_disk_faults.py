"""A full disk or a damaged spill file fails one job, with the path and the cause."""

import os
import re
import resource
import time

import pytest

from support import batch_workloads as workloads
from support.batch_jobs import BatchJob
from support.batch_workloads import Table
from support.jobs import TIMEOUT_S
from support.server import Server
from support.small_disk import may_mount, with_small_disk

# A held job keeps one worker waiting.
SERVER_FLAGS = ["--workers", "4"]
SMALL = workloads.group(Table(1_000, keys=10))


def serve_with_file_size_limit(joist, directory, size):
    server = Server(joist, directory, SERVER_FLAGS)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, size))
    return server


def serve_on_small_disk(joist, directory, size):
    return Server(with_small_disk(joist, directory / "temp", size), directory, SERVER_FLAGS)


# Any user can limit the size of files. Not every system lets one mount a small disk.
FULL_DISKS = {"File too large": serve_with_file_size_limit}
if may_mount():
    FULL_DISKS["No space left on device"] = serve_on_small_disk


def check_failed_on_a_spill_file(job, server, cause):
    finished = job.wait()
    assert finished.state == "FAILED"
    (error,) = finished.errors
    assert re.search(rf"{re.escape(str(server.temp_dir))}/\S+\.spill: .*{cause}", error), error
    assert not list(job.output.glob("part*"))


@pytest.mark.parametrize("cause", FULL_DISKS)
def test_a_full_disk_fails_only_the_job_that_filled_it(programs, tmp_path, request, cause):
    # There is room for two staged programs, and not for the one element.
    room = 2 * (programs / "batch_workloads").stat().st_size + (1 << 20)
    too_large = workloads.group(Table(1, keys=1, value_words=room // 8 + 1))
    server = FULL_DISKS[cause](programs / "joist", tmp_path, room)
    request.addfinalizer(server.stop)
    release = tmp_path / "release"
    bystander = BatchJob(programs, server.endpoint, tmp_path, SMALL, f"--hold_until={release}")

    victim = BatchJob(programs, server.endpoint, tmp_path, too_large, "--memory=1MiB")

    check_failed_on_a_spill_file(victim, server, cause)
    release.touch()
    bystander.verify()
    # The space is free again.
    BatchJob(programs, server.endpoint, tmp_path, SMALL, "--memory=64KiB").verify()


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_short(path):
    os.truncate(path, path.stat().st_size - 1)


def await_shuffle(job, records):
    """Waits until a held job has committed all its records to the grouping."""
    deadline = time.monotonic() + TIMEOUT_S
    while records not in job.by_stage("input_elements").values():
        assert time.monotonic() < deadline, "the job never shuffled its records"
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flip_a_bit, "do not match their checksum"),
        (cut_short, "truncated"),
        (os.unlink, "No such file or directory"),
    ],
)
def test_a_damaged_spill_file_fails_only_its_job(programs, start_server, tmp_path, damage, cause):
    server = start_server(*SERVER_FLAGS)
    table = Table(20_000, keys=1_000)

    def start_spilled(release):
        flags = ["--memory=1MiB", f"--hold_until={release}"]
        job = BatchJob(programs, server.endpoint, tmp_path, workloads.group(table), *flags)
        await_shuffle(job, table.records)
        return job

    victim = start_spilled(tmp_path / "release-victim")
    damaged = max(server.temp_dir.rglob("*.spill"), key=lambda path: path.stat().st_size)
    bystander = start_spilled(tmp_path / "release-bystander")

    damage(damaged)
    (tmp_path / "release-victim").touch()

    check_failed_on_a_spill_file(victim, server, cause)
    assert str(damaged) in victim.wait().errors[0]
    (tmp_path / "release-bystander").touch()
    bystander.verify()
    assert not list(server.temp_dir.iterdir())
