"""What the standalone clusters of all engines have in common."""

import abc
import contextlib
import dataclasses
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from support.process_tree import descendants_of, with_argument
from support.waiting import wait_until

BUILD = Path(__file__).resolve().parents[3] / "build"
CONNECTORS = BUILD / "connectors"
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"


@dataclasses.dataclass
class Host:
    """Where a daemon runs. A command runs there if it follows `prefix`."""

    directory: Path
    address: str = "127.0.0.1"
    prefix: Sequence[str] = ()


def loopback_hosts(directory: Path) -> list[Host]:
    hosts = [Host(directory / name) for name in ["master", "worker-1", "worker-2"]]
    for host in hosts:
        host.directory.mkdir()
    return hosts


class Cluster(abc.ABC):
    """A master on the first of three hosts, and a worker on each of the others.

    Their logs go into `directory`. With `s3_port`, they have the engine's connector for that store.
    """

    NAME: str  # As --engine has it.
    TASK_JVM: str  # The main class of the JVMs that run tasks.

    def __init__(
        self, directory: Path, hosts: Sequence[Host] | None = None, s3_port: int | None = None
    ) -> None:
        self.directory = directory
        self.s3_port = s3_port
        self.hosts = hosts or loopback_hosts(directory)
        self.environment: dict[str, str] = {}  # For a job server that uses the cluster.
        self._daemons: list[subprocess.Popen[bytes]] = []
        try:
            self.master = self._start()
        except BaseException:
            self.close()
            raise

    @abc.abstractmethod
    def _start(self) -> str:
        """Returns the master's address, once both workers have joined it."""

    def flags(self) -> list[str]:
        return [f"--engine={self.NAME}", f"--{self.NAME}_master={self.master}"]

    def task_jvms(self) -> list[int]:
        return with_argument(self.TASK_JVM, self._processes())

    def task_jvm_of(self, pid: int) -> int:
        """The one under which an SDK harness runs."""
        (jvm,) = (each for each in self.task_jvms() if pid in descendants_of(each))
        return jvm

    def kill(self, task_jvm: int) -> None:
        """Another takes its place."""
        assert task_jvm in self.task_jvms()
        os.kill(task_jvm, signal.SIGKILL)

    def await_master_log(self, text: str) -> None:
        self._await_line(self.directory / "daemon-0.log", text)

    def freeze_master(self) -> None:
        self._daemons[0].send_signal(signal.SIGSTOP)

    def close(self) -> None:
        for pid in self._processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for daemon in self._daemons:
            daemon.wait()

    def _launch(self, host: Host, command: Sequence[str], variables: Mapping[str, str]) -> Path:
        """Returns the daemon's log."""
        log = self.directory / f"daemon-{len(self._daemons)}.log"
        with log.open("wb") as output:
            daemon = subprocess.Popen(
                [*host.prefix, *command],
                env={**os.environ, "TMPDIR": str(host.directory), **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._daemons.append(daemon)
        return log

    @staticmethod
    def _await_line(log: Path, text: str) -> None:
        wait_until(lambda: text in log.read_text(errors="replace"), f"{text!r} in {log}")

    def _processes(self) -> set[int]:
        running = {daemon.pid for daemon in self._daemons if daemon.poll() is None}
        return running.union(*map(descendants_of, running))
