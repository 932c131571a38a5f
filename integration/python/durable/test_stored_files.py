"""The state directory's version, damage to its files, and a disk that fills."""

import contextlib
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support import jobs
from support.durable_jobs import tally_result
from support.jobs import TIMEOUT_S, FinishedJob
from support.killing import DurableServer
from support.small_disk import may_mount, with_small_disk
from support.waiting import wait_until

# Blocks of this many bytes for each number go into files of their own.
LARGE = "--padding=150000"


def snapshot(directory):
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [directory, *directory.rglob("*")]
    }


def refusal(programs, directory):
    command = [programs / "joist", "serve", "--port=0", f"--state-dir={directory}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"joist state directory 2\n", "gives version 2 of the stored format"),
        (b"joist state directory 0\n", "is damaged, or is not Joist's"),
        (b"", "is damaged, or is not Joist's"),
        (b"1.4.2\n", "is damaged, or is not Joist's"),
    ],
)
def test_a_newer_or_unknown_version_is_refused_untouched(durable, programs, text, reason):
    durable.stop()
    (durable.state_dir / "VERSION").write_bytes(text)
    before = snapshot(durable.state_dir)

    assert f"{durable.state_dir}/VERSION {reason}" in refusal(programs, durable.state_dir)
    assert snapshot(durable.state_dir) == before


def test_a_directory_of_other_files_is_refused_untouched(programs, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "thesis.txt").write_text("precious")
    before = snapshot(tmp_path)

    assert f"{tmp_path} is not a state directory" in refusal(programs, tmp_path)
    assert snapshot(tmp_path) == before


def test_a_set_up_that_was_cut_short_is_done_again(durable, cpp):
    durable.stop()
    (durable.state_dir / "VERSION").rename(durable.state_dir / "VERSION.new")
    (durable.state_dir / "database" / "CURRENT").write_text("MANIF")

    durable.start()

    assert FinishedJob(durable.endpoint, cpp.submit(durable.endpoint)).state == "DONE"


def test_a_missing_database_is_not_taken_for_an_empty_one(durable, programs):
    durable.stop()
    shutil.rmtree(durable.state_dir / "database")

    assert f"{durable.state_dir}/database is missing" in refusal(programs, durable.state_dir)


def flip_a_bit(path, draw):
    data = bytearray(path.read_bytes())
    data[draw.randrange(len(data))] ^= 1 << draw.randrange(8)
    path.write_bytes(data)


def cut_in_half(path, _):
    os.truncate(path, path.stat().st_size // 2)


def remove(path, _):
    path.unlink()


# The job cannot be right without these, so any damage to them has to be reported.
NEEDED = {
    "staged program": "jobs/*/staged/*/*",
    "block": "progress/*/*",
    "table": "database/*.sst",
    "log": "database/*.log",
    "manifest": "database/MANIFEST-*",
    "current": "database/CURRENT",
    "version": "VERSION",
}
SPARE = {"sync mark": "database/SYNCED", "options": "database/OPTIONS-*"}


def damage_cases():
    for kind in NEEDED | SPARE:
        yield pytest.param(kind, flip_a_bit, 0)
        for damage, seed in [(cut_in_half, 0), (remove, 0), *((flip_a_bit, n) for n in (1, 2, 3))]:
            yield pytest.param(kind, damage, seed, marks=pytest.mark.full)


def report_on_restart(durable, job):
    """Why the server did not start or the job failed, or None if the job is done."""
    try:
        durable.start()
    except RuntimeError as refused:
        return str(refused)
    finished = FinishedJob(durable.endpoint, job)
    return None if finished.state == "DONE" else finished.errors[0]


@pytest.mark.parametrize(("kind", "damage", "seed"), damage_cases())
def test_damage_is_named_and_never_gives_a_wrong_result(durable, cpp, kind, damage, seed):
    cpp.hold_at(20)
    job = cpp.submit(durable.endpoint, LARGE)
    cpp.await_seen(20)
    durable.kill_and_restart()  # What was in the log is now in a table.
    cpp.hold_at(40)
    cpp.await_seen(40)
    durable.stop()
    cpp.release()
    files = durable.state_dir.glob((NEEDED | SPARE)[kind])
    victim = max(files, key=lambda path: path.stat().st_size)

    damage(victim, random.Random(seed))
    report = report_on_restart(durable, job)

    if report is None:
        # A table has bytes that nothing reads.
        assert kind in SPARE or (kind, damage) == ("table", flip_a_bit)
        assert cpp.written() == tally_result(100)
    else:
        is_in_database = victim.parent.name == "database"
        assert str(victim.parent if is_in_database or damage is remove else victim) in report
        assert set(cpp.values("result")) <= set(tally_result(100))


@contextlib.contextmanager
def files_limited(server):
    pid = server.current.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2048, limits[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


@contextlib.contextmanager
def disk_filled(server):
    ballast = Path(f"/proc/{server.current.process.pid}/root{server.state_dir}/ballast")
    with pytest.raises(OSError, match="No space left"):
        ballast.write_bytes(bytes(shutil.disk_usage(ballast.parent).total))
    yield
    ballast.unlink()


def await_stop(server, job):
    wait_until(lambda: jobs.job_states(server.endpoint)[job] != "RUNNING", "the job to stop")


# Any user can limit the size of files. Not every system lets one mount a small disk.
@pytest.mark.parametrize("filled", [files_limited, disk_filled] if may_mount() else [files_limited])
def test_a_job_that_fills_the_disk_goes_on_when_there_is_room(
    programs, cpp, tmp_path, request, filled
):
    joist = programs / "joist"
    if filled is disk_filled:
        (tmp_path / "state").mkdir()
        room = (programs / "durable_jobs_1").stat().st_size + (16 << 20)
        joist = with_small_disk(joist, tmp_path / "state", room)
    server = DurableServer(joist, tmp_path)
    request.addfinalizer(server.stop)
    job = cpp.submit_held(server.endpoint, LARGE)

    with filled(server):
        cpp.release()
        await_stop(server, job)

    finished = FinishedJob(server.endpoint, job)
    assert finished.state == "DONE", finished.errors
    assert cpp.written() == tally_result(100)
    assert any("has stopped, and keeps its state" in each for each in finished.warnings)


def test_a_job_that_filled_the_disk_goes_on_at_the_next_start(durable, cpp):
    job = cpp.submit_held(durable.endpoint, LARGE)
    with files_limited(durable):
        cpp.release()
        await_stop(durable, job)
        durable.current.process.kill()

    durable.kill_and_restart()

    assert FinishedJob(durable.endpoint, job).state == "DONE"
    assert cpp.written() == tally_result(100)
