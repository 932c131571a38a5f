"""A durable server and a worker pool that a test can kill, and start again where they were."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from support.processes import children_of
from support.server import Server
from support.waiting import wait_until

# A bundle has four attempts, so more kills in a row could fail its job by rights.
MOST_WORKER_KILLS_IN_A_ROW = 2

# A Python worker that was still starting looks for its dead server for a minute, and then exits.
MOST_LINGERING_ORPHANS = 20


def quiet_port() -> int:
    """A free port below those that the system hands out, so that it is still free after a kill."""
    for port in random.sample(range(10_000, 30_000), k=100):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("found no free port")


def is_alive(pid: int) -> bool:
    """False for a zombie too: an orphan may never be reaped."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except OSError:
        return False


def await_exit(pids: Sequence[int], but: int = 0) -> None:
    wait_until(lambda: sum(map(is_alive, pids)) <= but, f"the orphaned workers {pids} to exit")


def kill_one(pids: Iterable[int], draw: random.Random) -> bool:
    """Returns whether there was one to kill."""
    alive = sorted(filter(is_alive, pids))
    with contextlib.suppress(ProcessLookupError, IndexError):
        os.kill(draw.choice(alive), signal.SIGKILL)
        return True
    return False


class DurableServer:
    """One `joist serve --state-dir` after another, with the same directory and endpoint."""

    def __init__(self, program: Path, directory: Path, flags: Sequence[str] = ()) -> None:
        self.state_dir = directory / "state"
        self._program = program
        self._directory = directory
        self._flags = [f"--state-dir={self.state_dir}", *flags]
        self._port = quiet_port()
        self._runs: list[Server] = []
        self.endpoint = f"127.0.0.1:{self._port}"
        self.start()

    @property
    def current(self) -> Server:
        return self._runs[-1]

    def start(self) -> None:
        directory = self._directory / f"server-{len(list(self._directory.glob('server-*')))}"
        directory.mkdir()
        self._runs.append(Server(self._program, directory, self._flags, self._port))

    def workers(self) -> list[int]:
        """Those of PROCESS environments."""
        return list(children_of(self.current.process.pid))

    def kill(self) -> None:
        """Sends SIGKILL, and checks that the server's workers do not outlive it."""
        workers = self.workers()
        self.current.process.kill()
        self.current.stop()
        await_exit(workers)

    def kill_and_restart(self) -> None:
        self.kill()
        self.start()

    def stop(self) -> int:
        return self.current.stop()

    def log(self) -> str:
        """Of all its runs."""
        return "".join(run.log() for run in self._runs)


class PythonWorkerPool:
    """Beam's standalone pool, with a process for each worker."""

    def __init__(self, directory: Path) -> None:
        self._log_path = directory / "pool.log"
        self._port = quiet_port()
        self.endpoint = f"127.0.0.1:{self._port}"
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "support.standalone_pool", str(self._port)]
        with self._log_path.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, process_group=0)
        wait_until(self._is_listening, "the worker pool to listen")

    def _is_listening(self) -> bool:
        assert self._process.poll() is None, self._log_path.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def beam_flags(self) -> list[str]:
        return ["--environment_type=EXTERNAL", f"--environment_config={self.endpoint}"]

    def workers(self) -> list[int]:
        return list(children_of(self._process.pid))

    def kill(self) -> None:
        """The pool and all its workers."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Killer:
    """Each strike is one kill -9: of a worker, or of the server, which is then started again."""

    def __init__(
        self, seed: int, server: DurableServer, workers: Callable[[], list[int]] | None = None
    ) -> None:
        self.draw = random.Random(seed)
        self.server_kills = 0
        self.worker_kills = 0
        self.orphans: list[int] = []  # The workers of every server that was killed.
        self._server = server
        self._workers = workers or server.workers
        self._worker_kills_in_a_row = 0

    def _own_workers(self) -> set[int]:
        return set(self._workers()) - set(self.orphans)

    def strike(self) -> None:
        wants_worker = self.draw.random() < 0.5
        may_kill_worker = self._worker_kills_in_a_row < MOST_WORKER_KILLS_IN_A_ROW
        if wants_worker and may_kill_worker and kill_one(self._own_workers(), self.draw):
            self.worker_kills += 1
            self._worker_kills_in_a_row += 1
            return
        self.orphans = sorted({*self.orphans, *self._workers()})
        self._server.kill_and_restart()
        await_exit(self.orphans, but=MOST_LINGERING_ORPHANS)
        self.server_kills += 1
        self._worker_kills_in_a_row = 0

    def strike_along(self, progress: Callable[[], int], total: int, kills: int) -> None:
        """Strikes at `kills` random points, as `progress` goes from 0 to `total`."""

        def await_step(step: int) -> None:
            wait_until(lambda: progress() >= step, f"step {step} of {total}")

        for point in sorted(self.draw.sample(range(1, total + 1), kills)):
            await_step(point)
            self.strike()
