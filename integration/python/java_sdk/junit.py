"""Runs JUnit cases in one long-lived JVM, whose pipelines go to a Joist server."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support import java
from support.jobs import job_ids
from support.server import Server

JOB_TIMEOUT_S = 120
STOP_TIMEOUT_S = 30
LOG_TAIL = 4000

SKIPPED = "JUnit skipped the case"
NO_JOB = "the server accepted no job"

# Beam would hash and stage the whole class path for each job, though these workers need none of it.
LOOPBACK = ["--defaultEnvironmentType=LOOPBACK", f"--filesToStage={java.PROJECT / 'pom.xml'}"]


class JUnit:
    """Starts its JVM when first needed, and again if a case has ended it."""

    def __init__(self, directory: Path, more_jars: Sequence[Path] = ()) -> None:
        self._directory = directory
        self._more_jars = more_jars
        self._log_path = directory / "java.log"
        self._process: subprocess.Popen[str] | None = None

    def run(
        self, case: str, server: Server, flags: Sequence[str], job_timeout_s: int = JOB_TIMEOUT_S
    ) -> None:
        """Raises unless CLASS.METHOD passed, skipped nothing, and gave `server` a job."""
        class_name, _, method = case.rpartition(".")
        flags = [
            "--runner=joist.suite.BlockingRunner",
            f"--jobEndpoint={server.endpoint}",
            f"--tempRoot={self._directory}",
            f"--testTimeoutSeconds={job_timeout_s}",
            *flags,
        ]
        earlier_jobs = job_ids(server.endpoint)

        answer = self._ask(json.dumps({"className": class_name, "method": method, "flags": flags}))

        report = json.loads(answer)
        if report["failures"]:
            raise AssertionError("\n".join(report["failures"]))
        assert report["skipped"] == 0, SKIPPED
        assert report["ran"] > 0, "there is no such case"
        assert job_ids(server.endpoint) - earlier_jobs, NO_JOB

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate(timeout=STOP_TIMEOUT_S)
            self._process = None

    def _ask(self, order: str) -> str:
        process = self._process or self._start()
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            print(order, file=process.stdin, flush=True)
            answer: str = process.stdout.readline()
            if not answer:
                log = self._log_path.read_text(errors="replace")
                raise RuntimeError(f"the JVM ended:\n{log[-LOG_TAIL:]}")
        except BaseException:  # The test's timeout too. A late answer would go to the next case.
            self.stop()
            raise
        return answer

    def _start(self) -> subprocess.Popen[str]:
        command = java.command("joist.suite.RunCases", more_jars=self._more_jars)
        with self._log_path.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self._directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self._process
