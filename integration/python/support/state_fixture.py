"""State directories that earlier versions made, and that must always open.

To make one for a new version of the stored format, from integration/python:

    python -m support.state_fixture ../../build/bin durable/fixtures/version-N.tar.gz

Never make an existing one again.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from support.durable_jobs import CppJobs
from support.jobs import TIMEOUT_S

COUNT = 100
HELD_AT = 40

# Every path is relative, so that none is stored. The padding puts some blocks into files.
FLAGS = ["--state_dir=state", "--trace=trace", "--gate=gate", "--output", "", "--padding=10000"]


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def make(programs: Path, archive: Path) -> None:
    """A job that is done, and one that was suspended with state, timers and blocks that wait."""
    with tempfile.TemporaryDirectory() as name:
        jobs = CppJobs(programs, Path(name))
        jobs.run(*FLAGS, f"--count={COUNT}", "--job_name=finished").check_returncode()
        jobs.trace.write_text("")

        # The restart leaves part of the progress in a table, and part in the log.
        for number in (HELD_AT - 5, HELD_AT):
            jobs.hold_at(number)
            program = jobs.start(*FLAGS, f"--count={COUNT}")
            jobs.await_seen(number)
            program.terminate()
            program.communicate(timeout=TIMEOUT_S)

        archive.parent.mkdir(exist_ok=True)
        with tarfile.open(archive, "x:gz") as tar:
            tar.add(jobs.directory / "state", arcname="state", filter=without_owner)


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
